#!/usr/bin/env bash
# Unpacks a newer RADV and Mesa's drm-shim from Debian's packages into a private folder, for
# `vkreplay stats --driver FOLDER/radv.json --target ...`. No system package is touched, and it does
# not need root.
# usage: get-radv.sh FOLDER [SUITE]      (default: this release's backports; or, say, sid)
set -euo pipefail
if (($# < 1 || $# > 2)); then
  sed -n '2,5s/^# //p' "$0" >&2
  exit 2
fi
if ! command -v apt-get >/dev/null; then
  echo "This needs apt. Elsewhere, build Mesa with -Dvulkan-drivers=amd -Dtools=drm-shim." >&2
  exit 3
fi
# shellcheck source=scripts/private-apt.sh
source "$(dirname "$0")/private-apt.sh"
suite=${2:-$release-backports}
mkdir -p "$1"
folder=$(cd "$1" && pwd)
if [[ -n $(ls -A "$folder") ]]; then
  echo "$folder is not empty; remove it or name another." >&2
  exit 2
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

open_suite "$work" "$suite" deb
cd "$work/cache/archives"
if [[ $suite == "$release"* ]]; then
  "${apt[@]}" download mesa-vulkan-drivers mesa-drm-shim libdrm2 libdrm-amdgpu1 libdrm-common
else
  # A driver from another release needs that release's C library too. vkreplay then runs under that
  # library's ld.so.
  "${apt[@]}" install -y --download-only --no-install-recommends mesa-vulkan-drivers mesa-drm-shim
fi
for package in *.deb; do dpkg -x "$package" "$work/root"; done

# Put all the libraries in one folder, where vkreplay looks for them.
mkdir "$folder/lib"
libraries=$(dirname "$(find "$work/root" -name libvulkan_radeon.so)")
rm -f "$libraries"/libvulkan_{intel,intel_hasvk,lvp,nouveau,virtio,asahi,gfxstream}.so
find "$libraries" -maxdepth 1 -name '*.so*' -exec cp -a -t "$folder/lib" {} +
sed 's|"library_path": *"[^"]*"|"library_path": "./lib/libvulkan_radeon.so"|' \
  "$work"/root/usr/share/vulkan/icd.d/radeon_icd*.json >"$folder/radv.json"
echo "Mesa $(dpkg-deb -f mesa-vulkan-drivers_*.deb Version): vkreplay stats --list --driver $folder/radv.json"
