#!/usr/bin/env bash
# run.sh VERSION [TEST...] runs openvino_test.py on the OpenVINO that `tools/dev install-applications`
# has installed, which needs its own C++ library.
set -euo pipefail
prefix=$(getent passwd "$UID" | cut -d: -f6)/.cache/cruller/openvino-$1
LD_PRELOAD="$prefix/lib/libstdc++.so.6 ${LD_PRELOAD-}" exec "$(dirname "$0")/openvino_test.py" "$prefix" "${@:2}"
