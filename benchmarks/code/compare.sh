#!/usr/bin/env bash
# Runs programs on the simulator through Cruller and through Intel's driver, and compares the code
# that the two ran. With no command, the programs are those of `standard_programs`.
#
# usage: bazel run //benchmarks/code:compare -- FOLDER [COMMAND [ARGUMENT...]]
set -euo pipefail

readonly INTEL_DRIVER=/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so
readonly RUNFILES=$PWD

standard_programs() {
  "$RUNFILES/benchmarks/kernels" --benchmark_filter='kernel/.*/65536/' &&
    "$RUNFILES/benchmarks/transfers" --benchmark_filter='(copy|fill)/.*/(65536|1048576)/' &&
    "$RUNFILES/conformance/applications/opencv_test.py" &&
    "$RUNFILES/conformance/applications/ffmpeg_test.sh" &&
    "$RUNFILES/benchmarks/code/gemm.py"
}

# count NAME DRIVER COMMAND... Each driver starts with empty caches, and so builds every program.
count() (
  export COUNTS_FOLDER=$folder/$1 OCL_ICD_VENDORS=$2
  mkdir "$COUNTS_FOLDER" "$COUNTS_FOLDER/cache"
  export XDG_CACHE_HOME=$COUNTS_FOLDER/cache CRULLER_SIM_REPORT=$COUNTS_FOLDER/report
  export CRULLER_DEVICES=i915 CRULLER_SIM_ENGINE=interpreter CRULLER_CACHE_MIB=0
  export LD_PRELOAD=$RUNFILES/simulator/libi915_shim.so PYTHONDONTWRITEBYTECODE=1
  export OPENCL_LAYERS=$RUNFILES/benchmarks/code/libcounting_layer.so
  if ! "${@:3}" >"$COUNTS_FOLDER/log" 2>&1 || [[ ! -e $COUNTS_FOLDER/counts.tsv ]]; then
    echo "The program failed, or used no OpenCL: see $COUNTS_FOLDER/log" >&2
    exit 1
  fi
)

if (($# == 0)); then
  echo "usage: bazel run //benchmarks/code:compare -- FOLDER [COMMAND [ARGUMENT...]]" >&2
  exit 2
fi
if [[ ! -e $INTEL_DRIVER ]]; then
  echo "Intel's driver is missing. Run: tools/dev install-witness" >&2
  exit 1
fi
cd "${BUILD_WORKING_DIRECTORY:-.}"
mkdir -p "$1"
folder=$(realpath "$1")
shift
(($# > 0)) || set -- standard_programs
count cruller "$RUNFILES/driver/libcruller.so" "$@"
count intel "$INTEL_DRIVER" "$@"
awk -f "$RUNFILES/benchmarks/code/table.awk" "$folder"/{cruller,intel}/counts.tsv
