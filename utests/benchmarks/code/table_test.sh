#!/usr/bin/env bash
# Launches add up before they are shared among work-items. A kernel of one driver is left out, and
# so is a count of zero.
set -euo pipefail

row() { printf 'kernel\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$@"; }
row a 10 100 0 10 20 0 0 a 30 700 0 30 60 0 80 b 1 5 3 1 2 4 0 c 1 1 1 1 1 1 0 >"$TEST_TMPDIR/ours"
row b 2 20 2 2 2 2 0 a 10 25 0 40 10 0 0 >"$TEST_TMPDIR/peer"

diff - <(awk -f benchmarks/code/table.awk "$TEST_TMPDIR"/{ours,peer} | tr -s ' \n') <<TEXT
For each work-item issue cycles peer ratio cache lines peer ratio path at 100 peer ratio \
path at 400 peer ratio bank turns peer ratio spill bytes peer
a 20.00 2.50 8.00 0.00 0.00 - 1.00 4.00 0.25 2.00 1.00 2.00 0.00 0.00 - 2.00 0.00
b 5.00 10.00 0.50 3.00 1.00 3.00 1.00 1.00 1.00 2.00 1.00 2.00 4.00 1.00 4.00 0.00 0.00
kernel: 2 of our 3 are the peer's too
kernel issue cycles: geomean 2.00, worst 8.00
kernel cache lines: geomean 3.00, worst 3.00
kernel path at 100: geomean 0.50, worst 1.00
kernel path at 400: geomean 2.00, worst 2.00
kernel bank turns: geomean 4.00, worst 4.00
TEXT
