#!/usr/bin/env bash
# FFmpeg's OpenCL filters, each against the filter of the same name that runs on the host.
set -euo pipefail

readonly PICTURE=testsrc2=size=128x96:rate=1:duration=1,format=yuv420p
readonly NOISY=$PICTURE,noise=alls=12
readonly HDR=$PICTURE,gblur=4,setparams=color_trc=bt709:color_primaries=bt709:colorspace=bt709,\
zscale=t=smpte2084:p=bt2020:m=bt2020nc:npl=400,format=p010
readonly LOGO='null[main];rgbtestsrc=size=48x32:rate=1:duration=1,format=yuv420p'
# The two versions of a filter treat the edges differently.
readonly MIDDLE=format=yuv420p,crop=64:64
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
status=0

render() {
  ffmpeg -nostdin -loglevel error -y "${@:3}" -filter_complex "$2,$MIDDLE" -f rawvideo "$work/$1"
}

# The peak signal-to-noise ratio against the host's result, in whole decibels; 99 if they are equal.
likeness() {
  paste <(od -An -v -tu1 -w1 "$work/$1") <(od -An -v -tu1 -w1 "$work/host") |
    awk '{ sum += ($1 - $2) ^ 2 }
      END { print NR && !sum ? 99 : int(10 * log(255 ^ 2 * NR / sum) / log(10)) }'
}

# check NAME DECIBELS INPUT HOST_FILTERS DEVICE_FILTERS [FORMAT]. These filters have no fall-back.
# The unfiltered input must miss the bound, or meeting it would say nothing.
check() {
  render input "$3"
  render host "$3,$4"
  render device "$3,hwupload,$5,hwdownload,format=${6:-yuv420p}" \
    -init_hw_device opencl=device -filter_hw_device device
  local filtered unfiltered
  filtered=$(likeness device) unfiltered=$(likeness input)
  echo "$1: $filtered dB from the host's result, where $2 will do and the input has $unfiltered"
  ((filtered >= $2 && unfiltered < $2)) || status=1
}

check transpose 99 "$NOISY" transpose=clock transpose_opencl=clock
check overlay 99 "$NOISY" "${LOGO}[logo];[main][logo]overlay=20:30" \
  "$LOGO,hwupload[logo];[main][logo]overlay_opencl=20:30"
check avgblur 45 "$NOISY" avgblur=2 avgblur_opencl=2
check unsharp 40 "$NOISY" unsharp=5:5:1 unsharp_opencl=5:5:1
check nlmeans 40 "$NOISY" nlmeans=s=30:p=11:r=5 nlmeans_opencl=s=30:p=11:r=5
check tonemap 38 "$HDR" \
  "zscale=t=linear:npl=100,format=gbrpf32le,zscale=p=bt709,tonemap=hable:desat=0:peak=4,\
zscale=t=bt709:m=bt709:r=tv" \
  tonemap_opencl=hable:desat=0:peak=4:t=bt709:m=bt709:p=bt709:r=tv:format=nv12 nv12
exit "$status"
