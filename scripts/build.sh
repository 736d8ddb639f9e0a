#!/usr/bin/env bash
# Configures and builds, with Ninja and ccache if they are installed.
# usage: build.sh BUILD_DIR [CMAKE_OPTION...] [-- TARGET...]
# $OTHER_PROJECT names another project than this one.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$1
shift

options=()
while (($# > 0)) && [[ $1 != -- ]]; do
  options+=("$1")
  shift
done
targets=("${@:2}")
if [[ ! -f $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then options+=(-G Ninja); fi
if command -v ccache >/dev/null; then options+=(-DCMAKE_{C,CXX}_COMPILER_LAUNCHER=ccache); fi
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
cmake -S "${OTHER_PROJECT:-$root}" -B "$build" --log-level=WARNING --no-warn-unused-cli "${options[@]}" >/dev/null
cmake --build "$build" --parallel "$(nproc)" --target "${targets[@]:-all}"
