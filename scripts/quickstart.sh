#!/usr/bin/env bash
# Builds a fresh checkout and makes an example application faster. It then captures a dispatch of
# it, edits the shader, and compares the two.
# usage: quickstart.sh [BUILD_DIR]      (default: build)
set -euo pipefail
cd "$(dirname "$0")/.."
build=${1:-build}

scripts/packages.sh build
if [[ -f $build/CMakeCache.txt ]]; then
  scripts/build.sh "$build"
else
  scripts/build.sh "$build" -DBUILD_TESTING=OFF
fi

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

tuned=$build/quickstart-tuned
show "$build/bin/vkreplay" optimize -o "$tuned" --time-limit 25 -- "$build/examples/matvec" --dequantize
show "$build/bin/vkreplay" apply "$tuned" -- "$build/examples/matvec" --dequantize

capture=$build/quickstart
show "$build/bin/vkreplay" capture -o "$capture" --force -- "$build/examples/matvec"
show "$build/bin/vkreplay" info "$capture"
show "$build/bin/vkreplay" run "$capture" --flops $((2 * 1024 * 4096))
show "$build/bin/vkreplay" source "$capture" --file docs/examples/matvec.comp --force
# The edit: add up a block's two halves before they join the sum, which rounds differently.
show sed -i -e 's/sum += \(dot(unpack(bits), .*\);/const float low = \1;/' \
  -e 's/sum += dot(unpack(bits >> 16)/sum += low + dot(unpack(bits >> 16)/' "$capture/source/matvec.comp"
show "$build/bin/vkreplay" compare "$capture" --edited --nmse 1e-10
