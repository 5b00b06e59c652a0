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

TEST_TMPDIR=$(realpath "$TEST_TMPDIR")
dpkg-deb --extract tools/package/cruller.deb "$TEST_TMPDIR/deb"
check "$TEST_TMPDIR/deb/usr" "$TEST_TMPDIR/deb" /usr
dpkg-deb --field tools/package/cruller.deb Depends | grep libdrm2

moved="$TEST_TMPDIR/a folder with spaces"
mkdir "$moved"
tar -C "$moved" -xf tools/package/cruller.tar.xz
check "$moved/cruller" "$moved/cruller" /opt/cruller
libraries=$(ldd "$moved"/cruller/lib/cruller/driver/{clc,libcruller.so} | grep libabsl)
[[ $(grep -cvF "$moved" <<<"$libraries") == 0 ]]
