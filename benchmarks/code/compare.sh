#!/usr/bin/env bash
# Runs programs on the simulator through Cruller and through Intel's driver, and compares the code
# that the two ran. With no command, the programs are those of `compare_standard_programs`.
#
# usage: bazel run //benchmarks/code:compare -- FOLDER [COMMAND [ARGUMENT...]]
set -euo pipefail

readonly INTEL_DRIVER=/usr/lib/x86_64-linux-gnu/intel-opencl/libigdrcl.so
readonly RUNFILES=$PWD

# count FOLDER DRIVER COMMAND... Each driver starts with empty caches, and so builds every program.
count() (
  export COUNTS_FOLDER=$1 OCL_ICD_VENDORS=$2
  mkdir -p "$COUNTS_FOLDER/cache"
  export XDG_CACHE_HOME=$COUNTS_FOLDER/cache CRULLER_SIM_REPORT=$COUNTS_FOLDER/report
  export CRULLER_DEVICES=i915 CRULLER_SIM_ENGINE=interpreter CRULLER_CACHE_MIB=0
  export LD_PRELOAD=$RUNFILES/simulator/libi915_shim.so PYTHONDONTWRITEBYTECODE=1
  export OPENCL_LAYERS=$RUNFILES/benchmarks/code/libcounting_layer.so
  if ! "${@:3}" >"$COUNTS_FOLDER/log" 2>&1 || [[ ! -e $COUNTS_FOLDER/counts.tsv ]]; then
    echo "The program failed, or used no OpenCL: see $COUNTS_FOLDER/log" >&2
    exit 1
  fi
)

table() { awk -f "$RUNFILES/benchmarks/code/table.awk" "$@"; }

# compare FOLDER COMMAND...
compare() {
  count "$1/cruller" "$RUNFILES/driver/libcruller.so" "${@:2}"
  count "$1/intel" "$INTEL_DRIVER" "${@:2}"
  table "$1"/{cruller,intel}/counts.tsv
}

# summarize NAME COMMAND... prints the means, and leaves the whole table in a file.
summarize() {
  echo "== $1"
  compare "$folder/$1" "${@:2}" >"$folder/$1.txt"
  grep -E '^(kernel|transfer|build)[ :]' "$folder/$1.txt"
}

compare_standard_programs() {
  local size driver network
  summarize small_blits "$RUNFILES/benchmarks/code/small_blits"
  for size in 4096 65536 1048576; do
    summarize "blits_$size" "$RUNFILES/benchmarks/transfers" --benchmark_filter="(copy|fill)/.*/$size/"
  done
  summarize kernels "$RUNFILES/benchmarks/kernels" --benchmark_filter='kernel/.*/65536/'
  summarize opencv "$RUNFILES/conformance/applications/opencv_test.py"
  # Its tonemap reads a buffer that it never wrote, which Intel's driver takes from malloc. This
  # makes that memory zero.
  MALLOC_PERTURB_=255 summarize ffmpeg "$RUNFILES/conformance/applications/ffmpeg_test.sh"
  summarize gemm "$RUNFILES/benchmarks/code/gemm.py"
  echo "== All of those"
  for driver in cruller intel; do
    grep -hv '^transfer' "$folder"/*/$driver/counts.tsv >"$folder/$driver.tsv"
  done
  table "$folder"/{cruller,intel}.tsv | grep -E '^(kernel|build)[ :]'
  for network in {detector,transformer,audio_classifier}_{f16,f32}; do
    summarize "$network" "$RUNFILES/conformance/applications/openvino/run.sh" 2026.4 \
      "OpenVino.test_${network}_fixed"
  done
}

if (($# == 0)); then
  echo "usage: bazel run //benchmarks/code:compare -- FOLDER [COMMAND [ARGUMENT...]]" >&2
  exit 2
fi
if [[ ! -e $INTEL_DRIVER ]]; then
  echo "Intel's driver is missing. Run: tools/dev install-witness" >&2
  exit 1
fi
cd "${BUILD_WORKING_DIRECTORY:-.}"
if [[ -e $1 && -n $(ls -A "$1") ]]; then
  echo "$1 is in use. Name a new folder, since counts would add to those in it." >&2
  exit 1
fi
mkdir -p "$1"
folder=$(realpath "$1")
shift
if (($# > 0)); then compare "$folder" "$@"; else compare_standard_programs; fi
