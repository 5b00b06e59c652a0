#!/usr/bin/env bash
# Comparing two reports: ratios, geomeans, failed cases, and device names that look like markup.
set -euo pipefail

report() {
  jq --null-input --arg device "$1" --argjson rates "$2" '{
    context: {platform: "P", device: $device},
    benchmarks: $rates | to_entries | map(
      {name: "copy/case\(.key)/4096/iterations:5", run_type: "iteration", bytes_per_second: .value})
  }'
}

report 'A <b> & C' '[8e9, 6e9, 1e9]' >"$TEST_TMPDIR/ours.json"
report 'D' '[1e9, 3e9, null]' >"$TEST_TMPDIR/peer.json"
benchmarks/compare "$TEST_TMPDIR"/{ours.json,peer.json,chart.svg} | tr -s ' ' >"$TEST_TMPDIR/table"

diff - "$TEST_TMPDIR/table" <<TEXT
case ours, GB/s peer, GB/s ratio
copy/case0/4096 8.0 1.0 8.00
copy/case1/4096 6.0 3.0 2.00
copy geomean 6.9 1.7 4.00
TEXT
grep -qF 'A &lt;b&gt; &amp; C' "$TEST_TMPDIR/chart.svg"
grep -qF "width='360' height='9'" "$TEST_TMPDIR/chart.svg"

# Without byte counts the figures are times, so less is better.
timed() {
  jq --null-input --argjson times "$1" '{benchmarks: $times | map(
    {name: "kernel/sum/16/iterations:5", run_type: "iteration", real_time: .})}'
}
timed '[30, 20]' >"$TEST_TMPDIR/ours.json"
timed '[50]' >"$TEST_TMPDIR/peer.json"
diff - <(benchmarks/compare "$TEST_TMPDIR"/{ours,peer}.json | tr -s ' ') <<TEXT
case ours, us peer, us ratio
kernel/sum/16 20.0 50.0 2.50
kernel geomean 20.0 50.0 2.50
TEXT
