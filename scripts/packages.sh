#!/usr/bin/env bash
# Installs the system packages that are missing. On a system that is not based on Debian, it only
# lists them.
# usage: packages.sh GROUP...      (groups: build, test, node, fuzz, lint, windows, wine)
set -euo pipefail

# group | Debian | Fedora | Arch
table='
build|g++|gcc-c++ libstdc++-static|gcc
build|cmake|cmake|cmake
build|ninja-build|ninja-build|ninja
build|libvulkan-dev|vulkan-headers vulkan-loader-devel|vulkan-headers vulkan-icd-loader
build|mesa-vulkan-drivers|mesa-vulkan-drivers|vulkan-swrast
build|spirv-headers|spirv-headers-devel|spirv-headers
build|spirv-tools|spirv-tools-devel|spirv-tools
build|glslc|glslc|shaderc
build|nlohmann-json3-dev|json-devel|nlohmann-json
build|libarchive-dev|libarchive-devel|libarchive
build|libcli11-dev|cli11-devel|cli11
build|libfmt-dev|fmt-devel|fmt
build|libmuparser-dev|muParser-devel|muparser
build|libpng-dev|libpng-devel|libpng
build|libxxhash-dev|xxhash-devel|xxhash
build|libzstd-dev|libzstd-devel libzstd-static|zstd
test|ccache|ccache|ccache
test|git|git|git
test|libgtest-dev|gtest-devel|gtest
test|python3-pytest|python3-pytest|python-pytest
test|python3-pytest-xdist|python3-pytest-xdist|python-pytest-xdist
test|python3-numpy|python3-numpy|python-numpy
test|vulkan-validationlayers|vulkan-validation-layers|vulkan-validation-layers
test|gfxreconstruct|gfxreconstruct|gfxreconstruct
test|glslang-tools|glslang|glslang
test|spirv-cross|spirv-cross|spirv-cross
test|ffmpeg|ffmpeg|ffmpeg
test|libegl1|libglvnd-egl|libglvnd
test|libgles2|libglvnd-gles|libglvnd
test|libgl1-mesa-dri|mesa-dri-drivers|mesa
test|chromium|chromium|chromium
test|dpkg-dev|dpkg-dev|dpkg
test|file|file|file
test|groff-base|groff-base|groff
test|curl|curl|curl
node|nodejs|nodejs|nodejs
node|npm|npm|npm
fuzz|clang|clang|clang
fuzz|libclang-rt-dev|compiler-rt|compiler-rt
windows|g++-mingw-w64-x86-64-posix|mingw64-gcc-c++|mingw-w64-gcc
windows|libz-mingw-w64-dev|mingw64-zlib-static|mingw-w64-zlib
windows|dpkg-dev|dpkg-dev|dpkg
windows|python3|python3|python
wine|patchelf|patchelf|patchelf
wine|xvfb|xorg-x11-server-Xvfb|xorg-server-xvfb
lint|clang-format|clang-tools-extra|clang
lint|clang-tidy|clang-tools-extra|clang
lint|shellcheck|ShellCheck|shellcheck
lint|flake8|python3-flake8|flake8
lint|mypy|python3-mypy|mypy
'

names_in_column() {
  local column=$1 group
  shift
  for group in "$@"; do
    awk -F'|' -v group="$group" -v column="$column" '$1 == group {printf "%s ", $column}' <<<"$table"
  done
}

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian, so nothing is installed. If the build fails, you need:"
  echo "  Fedora: $(names_in_column 3 "$@")"
  echo "  Arch:   $(names_in_column 4 "$@")"
  exit 0
fi

missing=()
for package in $(names_in_column 2 "$@"); do
  [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
    missing+=("$package")
done
((${#missing[@]} > 0)) || exit 0

as_root=()
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Run this as root, then try again: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo)
fi
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
