#!/usr/bin/env bash
# Runs the formatters' checks and the linters on all code.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh build test lint

files() { git ls-files -z --cached --others --exclude-standard -- "$@" ':!common/vulkan/generated'; }

echo "clang-format"
files '*.cpp' '*.h' | xargs -0 clang-format --dry-run --Werror
echo "shellcheck"
files '*.sh' .ci/run | xargs -0 shellcheck --external-sources
echo "flake8"
files '*.py' | xargs -0 flake8
echo "mypy"
files 'scripts/*.py' | xargs -0 mypy --strict --cache-dir=build-lint/mypy
if [[ ! -x .deps/lint/bin/actionlint ]] && command -v micromamba >/dev/null; then
  micromamba create -y -q -p "$PWD/.deps/lint" -c conda-forge --override-channels actionlint
fi
if [[ -x .deps/lint/bin/actionlint || -n ${CI:-} ]]; then
  echo "actionlint"
  .deps/lint/bin/actionlint -config-file docs/examples/actionlint.yaml docs/examples/github-actions.yml
else
  echo "actionlint is skipped: it comes from micromamba, which is not on the PATH"
fi
echo "clang-tidy"
# The layer, the engine and the examples include shaders that the build compiles.
scripts/build.sh build-lint -DVKREPLAY_WERROR=ON -- \
  vkreplay_kernels matvec vkreplay-example
sed -n 's/^ *"file": "\(.*\)",\?$/\1/p' build-lint/compile_commands.json | sort -u |
  xargs -d '\n' -n 1 -P "$(nproc)" clang-tidy -p build-lint --quiet \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-Wno-ignored-optimization-argument \
    2> >(grep -v 'warnings\? generated' >&2)
echo "includes"
# The build compiles a folder as one unit, in which a file may use what another has included.
flags=(-std=c++20 -w -I. -Icommon/os/posix/include -Ibuild-lint -Ibuild-lint/replay -DVK_NO_PROTOTYPES
  -DVKREPLAY_{VERSION,DATA_DIR,LIB_DIR}'=""')
echo '#include <bits/stdc++.h>' >build-lint/standard.h
g++ "${flags[@]}" -x c++-header build-lint/standard.h
files 'common/*.cpp' 'layer/*.cpp' 'replay/*.cpp' ':!common/os/windows' |
  xargs -0 -n 8 -P "$(nproc)" g++ "${flags[@]}" -include build-lint/standard.h -fsyntax-only
