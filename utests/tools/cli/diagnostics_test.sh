#!/usr/bin/env bash
# The variables that show what the driver does: the log, dumps, added options and the timeline.
set -euxo pipefail
export OCL_ICD_VENDORS=$PWD/driver/libcruller.so
client=$PWD/utests/tools/cli/client
cd "$TEST_TMPDIR"

"$client" 2>silence
[[ ! -s silence ]]

CRULLER_LOG=1 "$client" 2>log
grep -Fx 'Cruller: clEnqueueReadBuffer: CL_INVALID_VALUE: the region is outside the buffer' log
grep -E '^Cruller: clBuildProgram: CL_BUILD_PROGRAM_FAILURE: .*:1:1: error: .*nonsense' log

# The second run would find the program in the kernel cache.
export XDG_CACHE_HOME=$PWD/cache CRULLER_CACHE_MIB=8
"$client"
CRULLER_DUMP='new folder/dump' "$client"
grep -F 'kernel void count' 'new folder'/dump/*.cl
grep -l spir_kernel 'new folder'/dump/????????????????.ll
grep -l cruller.local_id 'new folder'/dump/*.count.ll
grep -E 'send.* \(16' 'new folder'/dump/*.count.asm
grep GPGPU_WALKER 'new folder'/dump/batches.*.txt
grep INTERFACE_DESCRIPTOR_DATA 'new folder'/dump/batches.*.txt

CRULLER_DUMP=narrow CRULLER_BUILD_OPTIONS='-g -cruller-simd-width=8' "$client"
for kernel in count linked; do
  [[ $(grep -cE 'send.* \(16' narrow/*."$kernel".asm) == 0 ]]
  grep -E 'send.* \(8' narrow/*."$kernel".asm
done

CRULLER_TRACE='trace %p.json' bash -c 'exec -a "odd \"name\\" "$0"' "$client"
jq -e '.[0].args.name == "odd \"name\\"' trace\ [0-9]*.json
jq -e 'map(select(.ph == "X")) | map(.name) ==
    ["Build", "Build", "Build", "Build", "FILL_BUFFER", "count", "READ_BUFFER"]
  and .[4].ts + .[4].dur <= .[5].ts + 0.01 and .[5].dur > 0' trace\ [0-9]*.json

# Where nothing can be written, the program still works and the user is told.
CRULLER_TRACE=/proc/absent CRULLER_DUMP=/proc/absent "$client" 2>complaints
grep -F 'CRULLER_TRACE: cannot write' complaints
[[ $(grep -cF 'CRULLER_DUMP: cannot write' complaints) == 1 ]]
