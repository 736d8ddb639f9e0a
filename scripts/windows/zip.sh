#!/usr/bin/env bash
# Builds vkreplay for 64-bit Windows with MinGW-w64, and leaves a zip in build-windows/.
# usage: zip.sh [CMAKE_OPTION...]
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/windows/libraries.sh
scripts/build.sh build-windows --toolchain "$PWD/scripts/windows/mingw.cmake" -DBUILD_TESTING=OFF "$@"
(cd build-windows && rm -f ./*.zip && cpack >/dev/null)
ls build-windows/*.zip
