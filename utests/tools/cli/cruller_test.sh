#!/usr/bin/env bash
# The `cruller` command as a user meets it: outputs, JSON, messages and exit statuses.
set -euxo pipefail
cruller=$PWD/tools/cruller
shim=$PWD/simulator/libi915_shim.so
cd "$TEST_TMPDIR"

# The command after $1 and $2 exits with the status $1, and says $2.
gives() {
  local status=0
  "$cruller" "${@:3}" >said 2>&1 || status=$?
  cat said
  [[ $status == "$1" ]]
  grep -qF -- "$2" said
}

gives 0 selftest --help
gives 2 'is not a command' frobnicate
gives 0 'usage: cruller compile' compile --help
gives 0 'usage: cruller bench' help bench
gives 2 'unknown option --frob' devices --frob
gives 2 "unexpected 'extra'" devices extra
gives 2 'needs a value' run --device

"$cruller" devices --json | jq -e '.devices[0].name | contains("simulated")'
on_shim=(env LD_PRELOAD="$shim" CRULLER_DEVICES=i915 CRULLER_SIM_PREEMPT_TIMEOUT_MS=750 "$cruller")
"${on_shim[@]}" devices | grep -F '750 ms, set in /sys/class/drm/card0/engine/rcs0/preempt_timeout_ms'
"${on_shim[@]}" devices --json | jq -e '.devices[0].preempt_timeout_ms == 750'
CRULLER_DEVICES=$'"odd\\\xff' gives 1 'There is no device' devices
{ CRULLER_DEVICES='"odd\x' "$cruller" devices --json || true; } |
  jq -e '.problems | contains("\"odd\\x")'

gives 7 '1 -g -cruller-check' run --check -- bash -c "echo \$CRULLER_CHECK \$CRULLER_BUILD_OPTIONS; exit 7"
gives 127 'No such file' run -- ./absent
gives 2 'is not i915, cuda or sim' run --device gpu -- true
gives 2 'needs the simulator' run --check --device cuda -- true
CRULLER_SIM_PCI_ID=0x1234 gives 1 'no device to run on' run -- true

# As Windows saves it, under a name that is no identifier.
source='2 "odd" name.cl'
printf '\xef\xbb\xbf// caf\xe9\r\nkernel void add(global int* p) { p[get_global_id(0)] += N; }' \
  >"$source"
"$cruller" compile --json "$source" -o add.bin -- -DN=3 |
  jq -e '.kernels[0] | .name == "add" and .simd_width == 32 and .registers > 0 and .spill_bytes == 0'
"$cruller" compile --emit c "$source" -- -DN=3 >add.h
clang-19 -x c -include add.h -o print - <<'C'
#include <stdio.h>
int main(void) { return !fwrite(_2__odd__name_program, sizeof _2__odd__name_program, 1, stdout); }
C
./print | cmp - add.bin
for part in 1616 22b0 3185 4e61; do
  gives 0 send compile --target $part --emit assembly "$source" -- -DN=3
done
gives 0 .entry compile --target sm_90 --emit ptx "$source" -- -DN=3
gives 0 spir_kernel compile --emit llvm "$source" -- -DN=3
gives 1 'name.cl:2:' compile "$source" -o add.bin
./print | cmp - add.bin
gives 1 'cannot read absent.cl' compile absent.cl
gives 1 'cannot write absent/out' compile "$source" -o absent/out -- -DN=3
gives 2 'overwrite the source' compile "$source" -o "./$source" -- -DN=3
gives 2 "-D; build options go after '--'" compile -DN=3 "$source"
gives 2 'name is empty' compile "$source" -o ''
gives 2 'must be a file' compile --emit llvm <(cat "$source") -- -DN=3
gives 2 'must be a file' compile -
gives 0 'has no kernels' compile /dev/null
gives 2 'not the PCI ID of a Gen8, Gen9 or Gen11' compile --target 0x9a49 "$source"
gives 2 'older than sm_35' compile --target sm_20 "$source"
gives 2 'is binary, c, assembly or llvm' compile --emit ptx "$source"
gives 2 'not a C identifier' compile --emit c --name 'x[1]; int y' "$source"

"$cruller" selftest --filter 'Printf.*' --json | jq -e '.passed and (.suites | map(.passed) | add > 0)'
grep simulated cruller-selftest.txt
touch 'my headers' # A name that a suite uses, which another user may have taken.
gives 0 '1 passed' selftest --filter '*.FindHeadersInAFolderWithSpaces' --report own.txt
gives 1 cruller-selftest-2.txt selftest --filter NoSuchTest
CRULLER_BUILD_OPTIONS=-cl-nonsense gives 1 '0 passed' selftest --filter 'Printf.*' --report failed.txt
grep -F 'cl-nonsense' failed.txt | grep -v CRULLER_BUILD_OPTIONS

gives 0 'Wrote icd/new/cruller.icd' register --folder icd/new
gives 0 Wrote register --folder icd/new
OCL_ICD_VENDORS=icd/new clinfo -l | grep Cruller
gives 0 Removed register --undo --folder icd/new
[[ ! -e icd/new/cruller.icd ]]
echo /moved/away/libcruller.so >icd/cruller.icd
gives 0 Wrote register --folder icd
echo "$cruller" >icd/cruller.icd
gives 1 'names another Cruller' register --folder icd
gives 1 'names another Cruller' register --undo --folder icd
[[ $(<icd/cruller.icd) == "$cruller" ]]

mkdir vendors
echo /absent/libnothing.so >vendors/broken.icd
clang-19 -x c -shared -o noisy.so - <<'C'
#include <stdio.h>
__attribute__((constructor)) static void Greet(void) { puts("No device found"); }
C
echo "$PWD/noisy.so" >vendors/noisy.icd
CRULLER_DEVICES=sim,sim OCL_ICD_VENDORS=vendors "$cruller" bench --size 1 --json |
  jq -e '.devices | length == 2 and all(.[].bytes_per_second[]; . > 0)'
gives 2 '--size is' bench --size 3
