#!/usr/bin/env bash
# Runs the installed piglit's OpenCL profile on a driver. It fails unless the tests that do not pass
# are exactly the listed ones, each with its listed result.
#
# usage: run.sh DRIVER NOT_PASSING [REGEX OF TEST NAMES]
set -euo pipefail

OCL_ICD_VENDORS=$(realpath --no-symlinks "$1")
export OCL_ICD_VENDORS
results=${TEST_UNDECLARED_OUTPUTS_DIR:-$(mktemp -d)}/piglit

piglit run --all-concurrent --log-level=dummy --timeout=600 --include-tests="${3:-.}" cl "$results"
ran=$(piglit summary formatted --format='{result} {name}' "$results" | sort)

cut -d ' ' -f 1 <<<"$ran" | uniq -c
echo "Below, '<' is a listed result and '>' the one that came instead."
diff <(awk 'NR == FNR { $1 = ""; ran[$0]; next } { line = $0; $1 = "" } $0 in ran { print line }' \
  - "$2" <<<"$ran" | sort) <(grep -v '^pass ' <<<"$ran")
