#!/usr/bin/env bash
# Sets up what the tests of the Windows build run on, in .deps/wine. It does nothing if that is there.
#   root/             Wine 10 and DXVK, with the libraries of their own release of Debian. An older
#                     Wine hides Vulkan extensions that llama.cpp uses.
#   loader/           Khronos' Vulkan loader, since Wine's own loads no layers.
#   user-loader/      The same, without its test for an elevated process. Under Wine every process
#                     is elevated, so only this one behaves as the loader does for an ordinary user.
#   include/, lib/    GoogleTest.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
folder=$root/.deps/wine
version=$(sha256sum <scripts/windows/wine.sh)
[[ $(cat "$folder/version" 2>/dev/null) == "$version" ]] && exit 0

scripts/packages.sh test windows wine
source scripts/private-apt.sh
work=$root/.deps/wine-sources
rm -rf "$folder" "$work"
trap 'rm -rf "$work"' EXIT
mkdir -p "$folder"

echo "Unpacking Wine"
open_suite "$work" trixie deb
"${apt[@]}" install -y --download-only --no-install-recommends wine64 libvulkan1 libxrender1 dxvk-wine64 >/dev/null
for package in "$work"/cache/archives/*.deb; do dpkg -x "$package" "$folder/root"; done
libraries=$folder/root/usr/lib/x86_64-linux-gnu
for program in "$folder"/root/usr/lib/wine/{wine64,wineserver64}; do
  patchelf --set-interpreter "$libraries/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$libraries" "$program"
done
ln -sf wineserver64 "$folder/root/usr/lib/wine/wineserver"
# The server looks for its tables in share/wine/wine/nls.
ln -s . "$folder/root/usr/share/wine/wine"
# Wine takes a DLL for its own by a mark in the header. The package's postinst makes this copy.
zlib=$libraries/wine/x86_64-windows/zlib1.dll
cp --remove-destination "$folder/root/usr/x86_64-w64-mingw32/lib/zlib1.dll" "$zlib"
printf 'Wine builtin DLL\0' | dd of="$zlib" bs=1 seek=64 conv=notrunc status=none

# usage: build SOURCE BUILD TARGET CMAKE_OPTION...
build() {
  OTHER_PROJECT=$1 scripts/build.sh "$2" -Wno-dev --toolchain "$root/scripts/windows/mingw.cmake" \
    -DCMAKE_INSTALL_PREFIX="$folder" -DCMAKE_BUILD_TYPE=Release -DCMAKE_{C,CXX}_FLAGS_RELEASE="-DNDEBUG -w" \
    "${@:4}" -- "$3" >"$work/log" 2>&1 || {
    cat "$work/log" >&2
    exit 1
  }
}

echo "Building GoogleTest and the Vulkan loader for Windows"
build /usr/src/googletest "$work/googletest" install -DBUILD_GMOCK=OFF
open_suite "$work/sources" trixie deb-src
unpack_source vulkan-loader "$work/loader"
build "$work/loader/vulkan-headers" "$work/headers.build" install -DCMAKE_INSTALL_PREFIX="$work/headers" \
  -DVULKAN_HEADERS_ENABLE_{MODULE,TESTS}=OFF
mkdir -p "$work/loader/loader/generated"
build "$work/loader" "$work/loader.build" loader_codegen -DUSE_GAS=ON -DLOADER_CODEGEN=ON \
  -DVULKAN_HEADERS_INSTALL_DIR="$work/headers" -DVulkanHeaders_DIR="$work/headers/share/cmake/VulkanHeaders"
for kind in loader:OFF user-loader:ON; do
  build "$work/loader" "$work/loader.build" vulkan -DLOADER_USE_UNSAFE_FILE_SEARCH="${kind#*:}"
  install -D "$work"/loader.build/loader/*vulkan-1.dll "$folder/${kind%:*}/vulkan-1.dll"
done
echo "$version" >"$folder/version"
