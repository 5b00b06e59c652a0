#!/usr/bin/env bash
# Runs the installed piglit's OpenCL program tests on a driver. It fails unless the tests that fail
# are exactly the known ones.
#
# usage: piglit.sh DRIVER KNOWN_FAILURES [REGEX OF TEST FILES]
set -euo pipefail

export PIGLIT=/usr/lib/x86_64-linux-gnu/piglit
export LOGS=${TEST_UNDECLARED_OUTPUTS_DIR:-$(mktemp -d)}
OCL_ICD_VENDORS=$(realpath --no-symlinks "$1")
export OCL_ICD_VENDORS
known=$(grep -v '^#' "$2" || true)
pattern=${3:-.}

if [[ ! -x $PIGLIT/bin/cl-program-tester ]]; then
  echo "piglit is not installed: apt-get install piglit" >&2
  exit 1
fi

# Prints "pass", "fail", "skip" or "crash", and the test's file.
run_one() {
  local log=$LOGS/${1//\//@}.log result
  timeout 600 "$PIGLIT/bin/cl-program-tester" "$PIGLIT/$1" >"$log" 2>&1 || true
  result=$(sed -n 's/^PIGLIT: {"result": "\([a-z]*\)" *}$/\1/p' "$log")
  echo "${result:-crash} $1"
}
export -f run_one

cd "$PIGLIT"
# shellcheck disable=SC2016 # The inner shell expands its argument.
find tests/cl/program generated_tests/cl -name '*.cl' -o -name '*.program_test' |
  grep -E "$pattern" | sort |
  xargs -n 1 -P "$(nproc)" bash -c 'run_one "$0"' >"$LOGS/results.txt"

cut -d ' ' -f 1 "$LOGS/results.txt" | sort | uniq -c
echo "Logs are in $LOGS. Below, '>' is a new failure and '<' a known one that is gone."
diff <(grep -E "$pattern" <<<"$known" | sed -n 's/^./fail &/p' | sort) \
  <(grep -vE '^(pass|skip) ' "$LOGS/results.txt" | sort)
