#!/usr/bin/env bash
# From a fresh checkout to a captured, replayed and timed dispatch.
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

capture=$build/quickstart
show "$build/bin/vkreplay" capture -o "$capture" --force -- "$build/examples/matvec"
show "$build/bin/vkreplay" info "$capture"
show "$build/bin/vkreplay" run "$capture" --flops $((2 * 1024 * 4096))
