#!/usr/bin/env bash
# unproven.sh SUITE... [FOLDER] records which forms each driver uses on the suites, and rewrites
# docs/unproven.md. The witnesses' reports take long to make, so those in FOLDER are used again.
set -euo pipefail
suites=()
while (($# > 0)) && [[ $1 == conformance/* ]]; do
  suites+=("$1")
  shift
done
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
reports=$scratch
if (($# > 0)); then reports=$(cd "$BUILD_WORKING_DIRECTORY" && realpath -m "$1"); fi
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

# Intel's driver uses more of the L3 settings on Skylake than on later parts.
for pci_id in 0x1912 0x3185; do
  for suite in "${suites[@]}"; do
    # The kernels in this folder are for the witnesses alone.
    [[ $suite == conformance/witness/* ]] || record cruller "$pci_id" "$suite"
    record intel "$pci_id" "$suite"
    # Mesa lacks the extensions of the other suites.
    [[ $suite =~ extensions|groups|sharing ]] || record rusticl "$pci_id" "$suite"
  done
done

conformance/witness/list_unproven.py conformance/witness/manual_pages.tsv "$reports" \
  "$BUILD_WORKSPACE_DIRECTORY/docs/unproven.md"
