#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
# usage: test.sh [--no-skips] [--sanitize | --layer | --threads | --windows] [PYTEST_OPTION...]
#   --no-skips  a test that lacks a package fails instead of being skipped
#   --sanitize  under ASan and UBSan, in build-sanitize/. This takes about 40 minutes
#   --layer     only the layer and its tests, under ASan and UBSan, in build-layer/
#   --threads   only the tests of threads, under TSan, in build-threads/
#   --windows   the zip for Windows, from build-windows/, under Wine
set -euo pipefail
cd "$(dirname "$0")/.."

build=build
cmake_options=(-DBUILD_TESTING=ON)
pytest_options=()
test_paths=(tests/e2e --ignore=tests/e2e/windows)
windows=false
for argument in "$@"; do
  case $argument in
    --sanitize)
      build="build-sanitize"
      cmake_options+=("-DVKREPLAY_SANITIZE=address,undefined" -DCMAKE_BUILD_TYPE=Sanitize
        "-DCMAKE_CXX_FLAGS=-O1 -g1")
      # Skip the tests that spend their time in other programs, or that repeat a test on a second
      # driver.
      pytest_options+=(-k "not (instruments_and_stays or Q6_K or im2col or test_clients or packages or quickstart or [newest)")
      ;;
    --layer)
      build="build-layer"
      cmake_options+=("-DVKREPLAY_SANITIZE=address,undefined" -DCMAKE_BUILD_TYPE=Sanitize
        "-DCMAKE_CXX_FLAGS=-g1" -- VkLayer_vkreplay player faults)
      topics="test_state or test_selection or test_queues or test_descriptors or test_heaps"
      topics+=" or test_images or test_addresses or take_turns or replace_runs"
      topics+=" or test_sequences or test_find or test_hazards"
      pytest_options+=(-k "($topics) and not (million or sanitize or threads or llama or [newest)")
      ;;
    --threads)
      build="build-threads"
      cmake_options+=(-DVKREPLAY_SANITIZE=thread -DCMAKE_BUILD_TYPE=Sanitize "-DCMAKE_CXX_FLAGS=-g1"
        -- VkLayer_vkreplay player newer_driver)
      pytest_options+=(-k test_the_layer_under_many_threads)
      ;;
    --windows)
      windows=true
      test_paths=(tests/e2e/windows)
      ;;
    *) pytest_options+=("$argument") ;;
  esac
done
if [[ -n ${CI:-} && $build == build ]]; then cmake_options+=(-DVKREPLAY_WERROR=ON); fi

scripts/packages.sh build test

# usage: install_conda FOLDER TESTS PACKAGE=VERSION...
install_conda() {
  local folder=$1 tests=$2
  shift 2
  if [[ $(cat "$folder/pinned" 2>/dev/null) == "$*" ]]; then
    :
  elif command -v micromamba >/dev/null; then
    echo "Installing $* into $folder"
    rm -rf "$folder"
    micromamba create -y -q -p "$PWD/$folder" -c conda-forge --override-channels "$@"
    echo "$*" >"$folder/pinned"
  else
    echo "micromamba is not on the PATH, so the tests with $tests will skip."
  fi
}

# usage: install_npm FOLDER PACKAGE VERSION [NPM_OPTION]
install_npm() {
  grep -qs "\"version\": \"$3\"" "$1/node_modules/$2/package.json" && return
  command -v npm >/dev/null || scripts/packages.sh node
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$1" "$2@$3" "${@:4}" ||
    echo "There is no $2, so the tests with it will skip."
}

# A real llama.cpp, and the newest loader, lavapipe, validation layers and glslc.
install_conda .deps/conda "llama.cpp and the newest drivers" llama.cpp=9222 mesa-lavapipe=26.2 \
  vulkan-validation-layers=1.4.341 libvulkan-loader=1.4.341 libvulkan-headers=1.4.341 \
  spirv-headers=1.4.350 shaderc=2026.2
install_conda .deps/clients "FFmpeg 9 and wgpu" ffmpeg=9.0.2 wgpu-py=0.31.0 shaderc=2026.3

# The official clients of the Model Context Protocol: of the revisions up to 2025-11-25, and of
# 2026-07-28.
install_npm .deps/node @modelcontextprotocol/sdk 1.32.3
install_npm .deps/node @modelcontextprotocol/client 2.6.0
# Dawn.
install_npm .deps/webgpu webgpu 0.6.2

# Fetch a RADV that comes with Mesa's drm-shim.
if [[ ! -f .deps/radv/radv.json ]]; then
  rm -rf .deps/radv
  scripts/get-radv.sh .deps/radv || echo "There is no newer RADV, so the tests on the drm-shim will skip."
fi

scripts/build.sh "$build" "${cmake_options[@]}"
if [[ $build == build-layer ]]; then
  # The program loads the layer that lies beside it, so a copy of the plain one does.
  scripts/build.sh build -- vkreplay
  install -D build/bin/vkreplay "$build/bin/vkreplay"
elif $windows; then
  install_npm .deps/llama-windows @node-llama-cpp/win-x64-vulkan 3.22.3 --force
  scripts/windows/wine.sh
  scripts/windows/zip.sh "${cmake_options[@]}" -DGTest_DIR="$PWD/.deps/wine/lib/cmake/GTest"
elif [[ $build != build-threads ]]; then
  seq 0 $(($(nproc) - 1)) | GTEST_TOTAL_SHARDS=$(nproc) xargs -P 0 -I SHARD_NUMBER \
    env GTEST_SHARD_INDEX=SHARD_NUMBER "$build/tests/unit_tests" --gtest_brief=1
fi

# Prefer the system's Python, which has the packaged pytest. One that is earlier on the PATH may
# not.
python=python3
if /usr/bin/python3 -c 'import pytest, xdist' 2>/dev/null; then python=/usr/bin/python3; fi
run_tests() {
  "$python" -m pytest "${test_paths[@]}" -q -rsfE -n auto --build="$build" "${pytest_options[@]}" "$@"
}
if ! $windows; then
  run_tests
elif ! run_tests; then
  # Under Wine, a command with the right output has had a wrong exit status. That is rare, and its
  # cause is not known.
  echo "Running the failed tests once more"
  run_tests --last-failed
fi
