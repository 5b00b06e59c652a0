# shellcheck shell=bash
# The packages that `tools/dev` needs from Debian 12 or 13, and how it installs them.
# shellcheck disable=SC2034  # The lists are for the script that sources this one.

# shellcheck disable=SC1091
release=$(source /etc/os-release && echo "$ID:${VERSION_ID-}")

BUILD_PACKAGES=(
  bazel-bootstrap clang-19 libabsl-dev libclang-19-dev libclc-19 libdrm-dev libpng-dev libva-dev
  libzstd-dev lld-19 llvm-19-dev nlohmann-json3-dev ocl-icd-opencl-dev opencl-c-headers
  spirv-headers zlib1g-dev
)
TEST_PACKAGES=(
  clinfo jq libbenchmark-dev libclang-rt-19-dev libgmock-dev libgtest-dev spirv-tools
)
LINT_PACKAGES=(clang-format-19 clang-tidy-19 git python3-flake8 python3-mypy shellcheck)
PACKAGING_PACKAGES=(dpkg-dev patchelf xz-utils)
APPLICATION_PACKAGES=(
  clblast-tests clpeak darktable ffmpeg python3-mako python3-opencv python3-pyopencl
)
if [[ $release == debian:12 ]]; then
  BUILD_PACKAGES+=(llvm-spirv-15)
  WITNESS_PACKAGES=(intel-opencl-icd libigc-tools libpocl2 python3)
else
  BUILD_PACKAGES+=(llvm-spirv-19)
  WITNESS_PACKAGES=(libpocl2t64 python3)
fi

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of the arguments that are missing.
install_packages() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  if [[ $release != debian:1[23] ]]; then
    cat >&2 <<TEXT
tools/dev installs packages only on Debian 12 and 13. This system lacks these, by Debian's names:

  ${missing[*]}

On a relative of Debian, install them and try again. Elsewhere, run \`tools/dev package\` in a
Debian 12 container: the tarball that it writes runs on any distribution. See docs/install.md.
TEXT
    exit 1
  fi
  echo "Installing: ${missing[*]}"
  as_root apt-get update
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install --yes --no-install-recommends "${missing[@]}"
}

# Makes a small Debian 13 in the folder $1, with the packages that follow.
make_debian13() {
  local folder=$1 IFS=,
  shift
  install_packages debootstrap
  echo "Making a Debian 13 root in $folder"
  as_root rm -rf "$folder.partial"
  mkdir -p "$folder.partial"
  as_root debootstrap --variant=minbase --include="$*" trixie "$folder.partial" >/dev/null
  mv "$folder.partial" "$folder"
}
