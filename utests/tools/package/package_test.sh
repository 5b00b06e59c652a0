#!/usr/bin/env bash
# Each package, unpacked far from the build, holds what a user needs and runs.
set -euxo pipefail

# Checks the prefix $1, whose ICD file is below $2 and is written for the prefix $3.
check() {
  local driver file
  driver=$(<"$2/etc/OpenCL/vendors/cruller.icd")
  env -i OCL_ICD_VENDORS="$1${driver#"$3"}" CRULLER_DEVICES=sim clinfo -l | grep simulated
  env -i -C "$TEST_TMPDIR" "$1/bin/cruller" selftest --device sim --filter 'Printf.*:*Fill*'
  env -i CRULLER_DEVICES=sim "$1/bin/cruller" devices | grep -F "$1/lib/cruller/driver"
  for file in include/CL/cl_ext_cruller.h share/man/man1/cruller.1.gz \
    share/doc/cruller/{LICENSE,NOTICE,notices/llvm-19-dev,docs/configuration.md}; do
    [[ -s $1/$file ]]
  done
}

# The driver in the prefix $1 lists no device unless it is asked for the simulator.
offers_no_simulator() {
  local devices
  devices=$(env -i OCL_ICD_VENDORS="$1/lib/cruller/driver/libcruller.so" clinfo -l)
  [[ $devices == *Cruller* && $devices != *simulated* ]]
}

# Every program in the prefix $1 takes Abseil and Google Benchmark from there.
carries_its_libraries() {
  local libraries
  libraries=$(find "$1/lib/cruller" -type f -executable -print0 | xargs -0 ldd 2>/dev/null |
    grep -E 'lib(absl|benchmark)' || true)
  [[ -n $libraries && $(grep -cvF "$1" <<<"$libraries") == 0 ]]
}

TEST_TMPDIR=$(realpath "$TEST_TMPDIR")
system=$TEST_TMPDIR/deb
dpkg-deb --extract tools/package/cruller.deb "$system"
offers_no_simulator "$system/usr"
(($(stat -c %s "$system/usr/lib/cruller/driver/libcruller.so") < 6000000))
(env -i CRULLER_DEVICES=sim "$system/usr/bin/cruller" devices || true) | grep cruller-simulator
dpkg-deb --extract tools/package/cruller-simulator.deb "$system"
check "$system/usr" "$system" /usr
carries_its_libraries "$system/usr"

# These names are the same in Debian 12 and 13.
for package in cruller cruller-simulator; do
  needs=$(dpkg-deb --field "tools/package/$package.deb" Depends | tr ',|' '\n' | awk '{ print $1 }')
  grep -x libc6 <<<"$needs"
  [[ -z $(grep -vxE 'cruller|libc6|libdrm2|libgcc-s1|libstdc\+\+6|libzstd1|zlib1g|(ocl-icd-)?libopencl.*' \
    <<<"$needs" || true) ]]
done

moved="$TEST_TMPDIR/a folder with spaces"
mkdir "$moved"
tar -C "$moved" -xf tools/package/cruller.tar.xz
check "$moved/cruller" "$moved/cruller" /opt/cruller
offers_no_simulator "$moved/cruller"
carries_its_libraries "$moved/cruller"
