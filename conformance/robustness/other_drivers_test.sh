#!/usr/bin/env bash
# other_drivers_test.sh GUESTS CRULLER SHIM runs Cruller, PoCL and Intel's driver in one process, with
# each pair in both orders. Each of the three brings its own version of LLVM.
set -euo pipefail
guests=$1 cruller=$(realpath --no-symlinks "$2") shim=$(realpath "$3")
pocl=/usr/lib/x86_64-linux-gnu/libpocl.so.2
intel=/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so
# Intel's driver takes only some parts, and passes only the first tier.
unset CRULLER_SIM_PCI_ID CRULLER_SIM_STRICT

if [[ ! -e $pocl || ! -e $intel ]]; then
  echo "Skipped: tools/dev install-witness installs the other drivers."
  echo '<testsuites><testsuite name="other_drivers"><testcase name="all"><skipped/></testcase>' \
    '</testsuite></testsuites>' >"${XML_OUTPUT_FILE:-/dev/null}"
  exit 0
fi

export CRULLER_DEVICES=sim CRULLER_SIM_ENGINE=translator POCL_CACHE_DIR=${TEST_TMPDIR:?}/pocl
run() {
  echo "$*"
  LD_PRELOAD=$shim "$guests" "$@"
}
run "$cruller" "$pocl" "$intel"
run "$intel" "$cruller" "$pocl"
run "$pocl" "$intel" "$cruller"
