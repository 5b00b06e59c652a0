#!/usr/bin/env bash
# Writes docs/unproven.md: what the simulator saw from Cruller and never from Intel's driver.
# Bazel passes SHIM PAGES OUR_DRIVER INTEL_DRIVER and each SUITE:FILTER, where FILTER leaves out the
# tests that Intel's driver fails.
set -euo pipefail
shim=$1 pages=$2 ours=$3 intel=$4
shift 4
[[ -e $intel ]] || { echo "$intel is missing: run tools/dev install-witness" >&2 && exit 1; }

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
mkdir "$work/ours" "$work/intel"

# A run counts only if it gave right answers.
record() {
  local side=$1 pci_id=$2 driver=$3 suite=$4 filter=$5
  echo "$suite with $driver as $pci_id"
  CRULLER_SIM_PCI_ID=$pci_id CRULLER_SIM_ENGINE=interpreter \
    CRULLER_SIM_REPORT=$work/$side/$pci_id-${suite##*/} \
    conformance/witness/on_shim.sh "$shim" "$driver" "$suite" --gtest_filter="$filter" \
    --gtest_brief=1 >"$work/log" ||
    { tail -n 40 "$work/log" >&2 && exit 1; }
}

for entry; do
  suite=${entry%%:*}
  # The kernels in this folder are for Intel's compiler alone.
  [[ $suite == conformance/witness/* ]] || record ours 0x5916 "$ours" "$suite" '*'
  # Intel's driver uses more of the L3 settings on Skylake than on later parts.
  record intel 0x1912 "$intel" "$suite" "${entry#*:}"
done

names() { cut -d ' ' -f 1 "$work/$1"/* | grep : | LC_ALL=C sort -u; }
names ours >"$work/used"
names intel | LC_ALL=C comm -13 - "$work/used" >"$work/unproven"

section() {
  local kind=$1 title=$2
  printf '\n## %s\n\n%d of the %d that Cruller uses.\n' "$title" \
    "$(grep -c "^$kind:" "$work/unproven")" "$(grep -c "^$kind:" "$work/used")"
  awk -F '\t' -v kind="$kind" '
    NR == FNR { if (!/^#/) page[$1] = $2; next }
    index($0, kind ":") == 1 {
      if (!rows++) print "\n| Form | Manual |\n|---|---|"
      where = "no page checked"
      for (pattern in page) if (($0 " ") ~ "^" pattern) where = page[pattern]
      form = substr($0, length(kind) + 2)
      if (kind == "instruction" || kind == "message") gsub(/_/, " ", form)
      gsub(/\|/, "\\|", form)
      print "| `" form "` | " where " |"
    }' "$pages" "$work/unproven"
}

{
  cat <<'TEXT'
# What remains unproven

Cruller's compiler and its simulator could share a mistake in anything that Intel's driver never asks
of the simulator. This page lists those things. `bazel run //conformance/witness:unproven` writes it
from the simulator's counters; [witness.md](witness.md) gives the method.

Pages are those printed in Intel's Programmer's Reference Manuals for Ivy Bridge (IVB) and Broxton
(BXT). A field's value is `more` where it is an address, size or count above its least.
TEXT
  section command Commands
  section field 'Fields of commands and state'
  section message Messages
  section instruction 'Instruction forms'
} >"$work/page"
cp "$work/page" "$BUILD_WORKSPACE_DIRECTORY/docs/unproven.md"
echo "docs/unproven.md lists $(wc -l <"$work/unproven") of $(wc -l <"$work/used") forms."
