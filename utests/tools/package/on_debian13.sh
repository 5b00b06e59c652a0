#!/usr/bin/env bash
# What a user of Debian 13 does with the packages. It runs as root in a new system that has them in
# /packages and shows no GPU. `tools/dev test-install` makes that system.
set -euxo pipefail
cd /packages
export DEBIAN_FRONTEND=noninteractive
apt-get update --quiet=2

# The driver alone offers no device, and says where the simulator is.
apt-get install --yes --quiet=2 ./cruller.deb
[[ $(clinfo -l) == "Platform #0: Cruller" ]]
(cruller devices || true) | grep 'apt install ./cruller-simulator.deb'

apt-get install --yes --quiet=2 ./cruller-simulator.deb
clinfo -l | grep simulated
clinfo --raw | grep 'CL_DEVICE_IL_VERSION .*SPIR-V_1\.6'
cruller selftest || { cat cruller-selftest.txt && false; }
grep -A 1 ': spirv$' cruller-selftest.txt | grep -E '^[1-9][0-9]* passed, 0 failed, 0 skipped'
apt-get purge --yes --quiet=2 cruller cruller-simulator
[[ -z $(clinfo -l) ]]

# A registered tarball gives the simulator only to those who ask for it.
tar -C /opt -xf cruller.tar.xz
/opt/cruller/bin/cruller register
[[ $(clinfo -l) == "Platform #0: Cruller" ]]
CRULLER_DEVICES=sim clinfo -l | grep simulated
/opt/cruller/bin/cruller run -- clinfo -l | grep simulated
/opt/cruller/bin/cruller register --undo
[[ -z $(clinfo -l) ]]
