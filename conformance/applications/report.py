"""Reads the simulator's counters, to tell work on the device from a silent fall-back."""

import os


def dispatches() -> int:
    """How many kernels the simulator has finished in the last process that opened it."""
    with open(os.environ["CRULLER_SIM_REPORT"], encoding="ascii") as report:
        return next(int(line.split()[1]) for line in report if line.startswith("dispatches "))
