#!/usr/bin/env bash
# clpeak_test.sh BENCHMARK FIGURES runs one of clpeak's benchmarks. It computes nothing that the host
# could check, and exits with 0 after an error, so the test counts the figures that it prints.
set -euo pipefail

log=$TEST_TMPDIR/log
# Its work grows with the number of compute units, so it gets a part with only 12.
CRULLER_SIM_PCI_ID=0x1906 clpeak "--$1" | tee "$log"
[[ $(sed '1,/Clock frequency/d' "$log" | grep -cE ': [0-9]+\.[0-9]+') == "$2" ]]
