#!/usr/bin/env bash
# For Bazel's --run_under: runs a test or a program with the simulator as its render node.
LD_PRELOAD=$(realpath "${RUNFILES_DIR:-$0.runfiles}/cruller/simulator/libi915_shim.so") exec "$@"
