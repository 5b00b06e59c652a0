#!/usr/bin/env bash
# unproven.sh GENERATION SUITE... [FOLDER] records which forms each driver uses on the suites, and
# rewrites the generation's page in docs/unproven. The witnesses' reports take long to make, so those
# in FOLDER are used again.
set -euo pipefail
generation=$1
shift
case $generation in
  gen8) runs=(cruller:{0x1616,0x22b0} intel:0x1616) ;; # Neither witness drives Cherry View.
  # Intel's driver uses more of the L3 settings on Skylake than on later parts.
  gen9) runs=({cruller,intel,rusticl}:{0x1912,0x3185}) ;;
  gen11) runs=({cruller,intel}:0x4e61 intel:0x8a52) ;; # It has more features on Ice Lake.
esac
suites=()
while (($# > 0)) && [[ $1 == conformance/* ]]; do
  suites+=("$1")
  shift
done
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
reports=$scratch
if (($# > 0)); then reports=$(cd "$BUILD_WORKING_DIRECTORY" && realpath -m "$1"); fi
reports+=/$generation
mkdir -p "$reports"

# A run counts only if it gave right answers.
record() {
  local driver=$1 pci_id=$2 suite=$3
  local report=$reports/$driver-$pci_id-${suite##*/}
  [[ $driver != cruller && -e $report ]] && return
  echo "${suite##*/} with $driver as $pci_id"
  if ! CRULLER_SIM_PCI_ID=$pci_id CRULLER_SIM_ENGINE=interpreter CRULLER_SIM_REPORT=$scratch/report \
    LEAVE_OUT_KNOWN_FAILURES=1 conformance/witness/on_shim.sh "$driver" "$suite" --gtest_brief=1 &>"$scratch/log" ||
    ! mv "$scratch/report" "$report"; then
    tail -n 40 "$scratch/log" >&2
    exit 1
  fi
}

for run in "${runs[@]}"; do
  for suite in "${suites[@]}"; do
    # The kernels in that folder are for the witnesses alone, and Mesa lacks some suites' extensions.
    [[ "$run $suite" =~ ^cruller.*/witness/|^rusticl.*(extensions|groups|sharing) ]] ||
      record "${run%:*}" "${run#*:}" "$suite"
  done
done

conformance/witness/list_unproven.py conformance/witness/manual_pages.tsv "$reports" \
  "$BUILD_WORKSPACE_DIRECTORY/docs/unproven/$generation.md"
