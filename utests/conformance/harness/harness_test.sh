#!/usr/bin/env bash
# harness_test.sh SAMPLE DRIVER SHIM checks what docs/testing.md says of every suite.
set -euo pipefail
sample=$1 driver=$2 shim=$(realpath "$3") work=$TEST_TMPDIR
export CRULLER_DEVICES=sim
unset XML_OUTPUT_FILE TESTBRIDGE_TEST_ONLY
trap 'echo "Failed at line $LINENO"; cat "$work/out"' ERR

# expect STATUS COMMAND... leaves the command's output in $work/out.
expect() {
  local status=0
  "${@:2}" >"$work/out" 2>&1 || status=$?
  ((status == $1))
}
suite() { "$sample" --driver="$driver" "$@"; }
drawn() { (suite "$@" || true) | grep '^drew '; }

# The data depends on the seed, and not on the other tests.
first=$(drawn --seed=7)
[[ $(drawn --seed=7 --gtest_filter='*Draws') == "$first" && $(drawn --seed=8) != "$first" ]]

# Each test is in the report of exactly one shard, with its outcome.
for shard in 0 1; do
  GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=$shard XML_OUTPUT_FILE=$work/$shard.xml \
    suite >"$work/out" || true
  grep -q '<testcase ' "$work/$shard.xml"
done
outcomes=$(grep -ohE '<(testcase name="\w+"|failure|skipped)' "$work"/?.xml | sort | tr -d '\n')
[[ $outcomes == '<failure<skipped'$(printf '<testcase name="%s"' Draws FindsTwoWrongTexels Skips) ]]

# A failure's line names the first wrong texel, and repeats it alone from anywhere.
CRULLER_DEVICES=sim,sim CRULLER_SIM_REPORT="$work/it's \$here" expect 1 suite --device=1 --seed=7
line=$(grep -e ' --gtest_filter=' "$work/out")
[[ $line == *" --device=1 "*"texel $(sed -n 's/^spoiled //p' "$work/out") is "* ]]
rm "$work/it's \$here"
expect 1 env --ignore-environment --chdir=/ /bin/sh -c "$line"
[[ $(grep -e ' --gtest_filter=' "$work/out") == *"${line#* --driver=}" && -e "$work/it's \$here" ]]
grep -q 'Running 1 test ' "$work/out"

# Nothing stands in for a missing GPU or driver.
no_device() {
  expect 1 "$@" --gtest_filter='*Draws' && grep -q 'There is no OpenCL device' "$work/out"
}
CRULLER_DEVICES=cuda CUDA_VISIBLE_DEVICES='' no_device suite
on_shim() { CRULLER_DEVICES=i915 LD_PRELOAD=$shim suite "$@"; }
CRULLER_SIM_INJECT=missing-node no_device on_shim
expect 0 on_shim --gtest_filter='*Draws'
no_device suite --device=1
OCL_ICD_VENDORS=$driver no_device suite --driver="$work/absent.so"

for flag in --driver= --seed= --seed=1x --seed=-1 --sed=1; do expect 2 suite "$flag"; done
