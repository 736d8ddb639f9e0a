#!/usr/bin/env bash
# Builds the libraries that vkreplay needs on Windows, from Debian's source packages, into
# .deps/windows. It does nothing if they are there.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
prefix=$root/.deps/windows
version=$(cat scripts/windows/{libraries.sh,mingw.cmake} | sha256sum)
[[ $(cat "$prefix/version" 2>/dev/null) == "$version" ]] && exit 0

scripts/packages.sh build windows
source scripts/private-apt.sh
# The path is always the same, so that ccache knows the sources again.
work=$root/.deps/windows-sources
rm -rf "$prefix" "$work"
trap 'rm -rf "$work"' EXIT
mkdir -p "$prefix"/{include,lib,share/cmake,licenses}

# These are headers alone, so the system's serve.
cp -r /usr/include/{vulkan,vk_video,spirv,nlohmann,CLI,fmt,xxhash.h} "$prefix/include"
cp -r /usr/share/cmake/nlohmann_json "$prefix/share/cmake"
for package in libvulkan-dev spirv-headers nlohmann-json3-dev libcli11-dev libfmt-dev libxxhash-dev \
  libz-mingw-w64-dev mingw-w64-common gcc-mingw-w64-base; do
  cp "/usr/share/doc/$package/copyright" "$prefix/licenses/${package%-dev}.txt"
done

# usage: build PACKAGE FOLDER_OF_CMAKELISTS TARGET CMAKE_OPTION...
build() {
  echo "Building $1 for Windows"
  unpack_source "$1" "$work/$1"
  cp "$work/$1/debian/copyright" "$prefix/licenses/$1.txt"
  OTHER_PROJECT=$work/$1/$2 scripts/build.sh "$work/$1.build" -Wno-dev \
    --toolchain "$root/scripts/windows/mingw.cmake" -DCMAKE_INSTALL_PREFIX="$prefix" \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE="-O2 -DNDEBUG -w" \
    -DBUILD_SHARED_LIBS=OFF "${@:4}" -- "$3" >"$work/log" 2>&1 || {
    cat "$work/log" >&2
    exit 1
  }
}

open_suite "$work" "$release" deb-src
build libzstd build/cmake install -DZSTD_BUILD_{PROGRAMS,SHARED,TESTS}=OFF -DZSTD_LEGACY_SUPPORT=OFF
build libpng1.6 . install -DPNG_{SHARED,TESTS,EXECUTABLES}=OFF
build muparser . install -DENABLE_{SAMPLES,OPENMP}=OFF
build xz-utils . liblzma
cp "$work/xz-utils.build"/*lzma.a "$prefix/lib/liblzma.a"
cp -r "$work"/xz-utils/src/liblzma/api/lzma{,.h} "$prefix/include"
build libarchive . archive_static -DZLIB_LIBRARY=/usr/x86_64-w64-mingw32/lib/libz.a \
  -DZLIB_WINAPI_EXITCODE{,__TRYRUN_OUTPUT}=1 \
  -DENABLE_{TAR,CPIO,CAT,TEST,WERROR,OPENSSL,CNG,ICONV,BZip2,LZ4,LIBB2,LIBXML2,EXPAT,PCREPOSIX,ACL,XATTR}=OFF
cp "$work/libarchive.build"/libarchive/libarchive*.a "$prefix/lib/libarchive.a"
cp "$work"/libarchive/libarchive/archive{,_entry}.h "$prefix/include"
# The optimizer and the programs are left out.
build spirv-tools . SPIRV-Tools-static -DSPIRV-Headers_SOURCE_DIR="$prefix" -DSPIRV_WERROR=OFF \
  -DSPIRV_SKIP_{TESTS,EXECUTABLES}=ON
cp "$work/spirv-tools.build/source/libSPIRV-Tools.a" "$prefix/lib"
cp -r "$work/spirv-tools/include/spirv-tools" "$prefix/include"

# The example links against the Vulkan loader, for which a list of its functions is enough.
{
  echo EXPORTS
  nm -D --defined-only "$(g++ -print-file-name=libvulkan.so)" | awk '$3 ~ /^vk/ {print $3}'
} >"$work/vulkan-1.def"
x86_64-w64-mingw32-dlltool -D vulkan-1.dll -d "$work/vulkan-1.def" -l "$prefix/lib/libvulkan-1.a"
echo "$version" >"$prefix/version"
