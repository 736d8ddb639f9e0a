#!/usr/bin/env bash
# Installs what the tests need, builds, and runs them.
# usage: test.sh [--no-skips] [--sanitize | --threads] [PYTEST_OPTION...]
#   --no-skips  a test that lacks a package fails instead of being skipped
#   --sanitize  under ASan and UBSan, in build-sanitize/
#   --threads   only the tests of threads, under TSan, in build-threads/
set -euo pipefail
cd "$(dirname "$0")/.."

build=build
cmake_options=(-DBUILD_TESTING=ON)
pytest_options=()
for argument in "$@"; do
  case $argument in
    --sanitize)
      build="build-sanitize"
      cmake_options+=("-DVKREPLAY_SANITIZE=address,undefined" -DCMAKE_BUILD_TYPE=Sanitize
        "-DCMAKE_CXX_FLAGS=-O1 -g1")
      # Skip the tests that spend their time in other programs, or that repeat a test on a second
      # driver.
      pytest_options+=(-k "not (instruments_and_stays or Q6_K or im2col or packages or quickstart or [newest)")
      ;;
    --threads)
      build="build-threads"
      cmake_options+=(-DVKREPLAY_SANITIZE=thread -DCMAKE_BUILD_TYPE=Sanitize "-DCMAKE_CXX_FLAGS=-g1"
        -- VkLayer_vkreplay player newer_driver)
      pytest_options+=(-k test_the_layer_under_many_threads)
      ;;
    *) pytest_options+=("$argument") ;;
  esac
done
if [[ -n ${CI:-} && $build == build ]]; then cmake_options+=(-DVKREPLAY_WERROR=ON); fi

scripts/packages.sh build test

# A real llama.cpp, and the newest loader, lavapipe, validation layers and glslc.
pinned=(llama.cpp=9222 mesa-lavapipe=26.2 vulkan-validation-layers=1.4.341 libvulkan-loader=1.4.341
  libvulkan-headers=1.4.341 spirv-headers=1.4.350 shaderc=2026.2)
if [[ $(cat .deps/conda/pinned 2>/dev/null) == "${pinned[*]}" ]]; then
  :
elif command -v micromamba >/dev/null; then
  echo "Installing ${pinned[*]} into .deps/conda"
  rm -rf .deps/conda
  micromamba create -y -q -p "$PWD/.deps/conda" -c conda-forge --override-channels "${pinned[@]}"
  echo "${pinned[*]}" >.deps/conda/pinned
else
  echo "micromamba is not on the PATH, so the tests with llama.cpp and the newest drivers will skip."
fi

# The official clients of the Model Context Protocol: of the revisions up to 2025-11-25, and of
# 2026-07-28.
for client in sdk@1.32.3 client@2.6.0; do
  manifest=.deps/node/node_modules/@modelcontextprotocol/${client%@*}/package.json
  grep -qs "\"version\": \"${client#*@}\"" "$manifest" && continue
  command -v npm >/dev/null || scripts/packages.sh node
  npm install --silent --no-audit --no-fund --ignore-scripts --prefix .deps/node "@modelcontextprotocol/$client" ||
    echo "There is no @modelcontextprotocol/$client, so the test with it will skip."
done

# Fetch a RADV that comes with Mesa's drm-shim.
if [[ ! -f .deps/radv/radv.json ]]; then
  rm -rf .deps/radv
  scripts/get-radv.sh .deps/radv || echo "There is no newer RADV, so the tests on the drm-shim will skip."
fi

scripts/build.sh "$build" "${cmake_options[@]}"
if [[ $build != build-threads ]]; then "$build/tests/unit_tests" --gtest_brief=1; fi

# Prefer the system's Python, which has the packaged pytest. One that is earlier on the PATH may
# not.
python=python3
if /usr/bin/python3 -c 'import pytest, xdist' 2>/dev/null; then python=/usr/bin/python3; fi
"$python" -m pytest tests/e2e -q -rsfE -n auto --build="$build" "${pytest_options[@]}"
