#!/usr/bin/env bash
# ffmpeg_va_test.sh [DRIVER] runs FFmpeg's OpenCL filters on VA-API surfaces, as Jellyfin does. The
# pictures must be those that the same filters give from uploaded images.
set -euo pipefail

export OCL_ICD_VENDORS=${1:-$OCL_ICD_VENDORS} CRULLER_DEVICES=i915
export LIBVA_DRIVER_NAME=test LIBVA_DRIVERS_PATH=$PWD/conformance/va
# The tone mapper reads a buffer that it never fills. This makes Intel's new memory zeros too.
export MALLOC_PERTURB_=255
# Its work-groups also race to update the picture's average, so they must run in one order.
taskset --cpu-list --pid "$(awk -F '[\t,-]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)" $$
readonly FRAMES=3 IN=hwupload,hwmap=derive_device=opencl OUT=hwmap=derive_device=vaapi:reverse=1
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# render FILE DEVICE FILTERS
render() {
  LD_PRELOAD=$PWD/simulator/libi915_shim.so ffmpeg -nostdin -loglevel error -y \
    -init_hw_device vaapi=va:/dev/dri/renderD128 -init_hw_device opencl=cl -filter_hw_device "$2" \
    -filter_complex "$3,hwdownload,format=nv12" -f rawvideo "$work/$1"
}

# check INPUT FILTERS, in which @ stands for the way to the device. A copy would write the picture's
# bytes a second time.
check() {
  render uploaded cl "$1,hwupload,${2//@/hwupload}"
  render shared va "$1,$IN,${2//@/$IN},$OUT,format=vaapi"
  cmp "$work/uploaded" "$work/shared"
  local size written
  size=$(stat -c %s "$work/shared") written=$(sed -n 's/^bytes_written //p' "$CRULLER_SIM_REPORT")
  echo "$2: $size bytes are equal, and kernels wrote $written"
  ((size > 0 && written >= size && written < size * 5 / 4))
}

for size in 322x182 130x66; do
  picture=testsrc2=size=$size:rate=$FRAMES:duration=1
  check "$picture,format=p010,setparams=color_trc=smpte2084:color_primaries=bt2020:colorspace=bt2020nc" \
    tonemap_opencl=hable:t=bt709:m=bt709:p=bt709:format=nv12
  check "$picture,format=nv12" transpose_opencl=clock
  check "$picture,format=nv12" \
    "null[main];smptebars=size=48x34:rate=$FRAMES:duration=1,format=nv12,@[logo];[main][logo]overlay_opencl=20:30"
done
