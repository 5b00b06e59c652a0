#!/usr/bin/env bash
# Launches add up before they are shared among work-items, and a kernel of one driver is left out.
set -euo pipefail

printf 'kernel\t%s\t%s\t%s\t%s\t%s\n' a 10 100 10 0 a 30 700 30 80 b 1 5 1 0 c 1 1 1 0 >"$TEST_TMPDIR/ours"
printf 'kernel\t%s\t%s\t%s\t%s\t%s\n' b 2 20 2 0 a 10 25 40 0 >"$TEST_TMPDIR/peer"

diff - <(awk -f benchmarks/code/table.awk "$TEST_TMPDIR"/{ours,peer} | tr -s ' \n') <<TEXT
For each work-item instructions peer ratio messages peer ratio spill bytes peer
a 20.00 2.50 8.00 1.00 4.00 0.25 2.00 0.00
b 5.00 10.00 0.50 1.00 1.00 1.00 0.00 0.00
kernel: 2 of our 3 are the peer's too
kernel instructions: geomean 2.00, worst 8.00
kernel messages: geomean 0.50, worst 1.00
TEXT
