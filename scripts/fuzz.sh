#!/usr/bin/env bash
# Fuzzes the capture reader and the SPIR-V reader with libFuzzer. The corpus stays in build-fuzz/.
# usage: fuzz.sh [SECONDS]      (default: 60)
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build fuzz

CXX=clang++ scripts/build.sh build-fuzz -DCMAKE_BUILD_TYPE=Fuzz -DCMAKE_CXX_FLAGS="-O1 -g1" \
  -DVKREPLAY_SANITIZE=address,undefined,fuzzer-no-link -- fuzzer
mkdir -p build-fuzz/corpus
for sample in tests/samples/*/; do
  cp "$sample/capture.json" "build-fuzz/corpus/$(basename "$sample").json"
  cp "$sample/shader.spv" "build-fuzz/corpus/$(basename "$sample").spv"
done
cd build-fuzz
tests/fuzzer corpus -max_total_time="${1:-60}" -timeout=20 -rss_limit_mb=4096 -print_final_stats=1
