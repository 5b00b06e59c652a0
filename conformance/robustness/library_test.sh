#!/usr/bin/env bash
# library_test.sh GUESTS CRULLER checks what the library exports, and how it fares with no compiler.
set -euo pipefail
guests=$1 cruller=$2

diff <(nm --dynamic --defined-only --format=just-symbols "$cruller" | LC_ALL=C sort) - <<'END'
clGetExtensionFunctionAddress
clGetPlatformInfo
clIcdGetPlatformIDsKHR
END

# These end the process if an allocation fails. support/text.h stands in for them.
nm --dynamic --undefined-only "$cruller" | grep -E 'FormatPack|AppendPack' && exit 1

mkdir "${TEST_TMPDIR:?}/driver"
ln -s "$PWD/simulator" "$TEST_TMPDIR/"
alone=$TEST_TMPDIR/driver/libcruller.so
cp "$cruller" "$alone"
status=0
"$guests" "$alone" 2>"$TEST_TMPDIR/log" || status=$?
cat "$TEST_TMPDIR/log"
((status == 1))
grep -q "cannot start $TEST_TMPDIR/driver/clc: No such file" "$TEST_TMPDIR/log"
