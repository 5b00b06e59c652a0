#!/usr/bin/env bash
# on_shim.sh DRIVER SUITE [FLAG...] runs a conformance suite on `cruller`, `intel` or `rusticl`, with
# the simulator as its render node. It starts in Bazel's runfiles.
#
# The tests in known_failures/DRIVER.txt must each fail. They run apart, since some crash their
# process. The rest must pass, do some work, and cause no fault.
set -euo pipefail
name=$1 suite=$2
shift 2
readonly LIBRARIES=usr/lib/x86_64-linux-gnu
readonly KNOWN_FAILURE_SECONDS=60

scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
shim=$(realpath simulator/libi915_shim.so)

case $name in
  cruller)
    driver=driver/libcruller.so
    launcher=(env "LD_PRELOAD=$shim" CRULLER_DEVICES=i915)
    ;;
  intel)
    driver=/$LIBRARIES/intel-opencl/libigdrcl.so
    launcher=(env "LD_PRELOAD=$shim")
    ;;
  rusticl)
    # It needs Debian 13's C library, so that system's dynamic linker starts the suite.
    driver=$(realpath -m "../installed/cache/cruller/debian13/$LIBRARIES/libRusticlOpenCL.so.1")
    root=${driver%/"$LIBRARIES"/*}
    launcher=(
      env RUSTICL_ENABLE=iris 'RUSTICL_FEATURES=fp16,fp64' "DEBIAN_13_ROOT=$root"
      "MESA_SHADER_CACHE_DIR=$scratch" "$root/$LIBRARIES/ld-linux-x86-64.so.2"
      --library-path "$root/$LIBRARIES" --preload "conformance/witness/libclc_in_root.so $shim"
    )
    ;;
  *) echo "'$name' is not cruller, intel or rusticl" >&2 && exit 2 ;;
esac
if [[ ! -e $driver ]]; then
  echo "Skipped: tools/dev install-witness installs the $name driver."
  echo "<testsuites><testsuite name=\"$name\"><testcase name=\"${suite##*/}\"><skipped/></testcase>" \
    "</testsuite></testsuites>" >"${XML_OUTPUT_FILE:-/dev/null}"
  exit 0
fi
command=("${launcher[@]}" "$suite" "--driver=$driver" "$@")

# A line names a suite, a test, and the PCI IDs of parts if only those fail it. One that
# ends in `sometimes` names a test that is only left out.
known_failures=() unsteady=()
list=conformance/witness/known_failures/$name.txt
if [[ -e $list ]]; then
  mapfile -t known_failures < <(awk -v suite="${suite##*/}" -v part="${CRULLER_SIM_PCI_ID-}" \
    '$1 == suite && (NF == 2 || part != "" && index($0, part)) { print $2 }' "$list")
  mapfile -t unsteady < <(awk -v suite="${suite##*/}" '$1 == suite && $3 == "sometimes" { print $2 }' "$list")
fi

# Intel's compiler may end the process with status 0, so only GoogleTest's summary is a pass.
has_passed() { grep -q '^\[  PASSED  \]' "$1" && ! grep -q '^\[  FAILED  \]' "$1"; }

status=0
report=${CRULLER_SIM_REPORT:-$scratch/report}
CRULLER_SIM_REPORT=$report "${command[@]}" \
  "--gtest_filter=${TESTBRIDGE_TEST_ONLY:-*}-$(IFS=: && echo "${known_failures[*]}:${unsteady[*]}")" |
  tee "$scratch/log" && has_passed "$scratch/log" || status=1
if ! grep -qx 'faults 0' "$report" || grep -qx 'dispatches 0' "$report"; then
  echo "The simulator faulted or did no work:"
  grep -E '^(faults|dispatches) ' "$report"
  status=1
fi

[[ -z ${LEAVE_OUT_KNOWN_FAILURES-} ]] || exit "$status"

# A name that no test has counts as a pass, so the list cannot go stale.
unset CRULLER_SIM_REPORT XML_OUTPUT_FILE TEST_PREMATURE_EXIT_FILE
for test in "${known_failures[@]}"; do
  # shellcheck disable=SC2053  # The filter is a pattern.
  [[ $test == ${TESTBRIDGE_TEST_ONLY:-*} ]] || continue
  (timeout "$KNOWN_FAILURE_SECONDS" "${command[@]}" "--gtest_filter=$test" || echo "Status $?") \
    &>"$scratch/log"
  if has_passed "$scratch/log"; then
    echo "$test did not fail. Remove it from $list."
    status=1
  else
    echo "$test failed, as expected."
  fi
done
exit "$status"
