#!/usr/bin/env bash
# Installs the .deb for real, runs the tutorial with it from another folder, and removes it again.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
as_root=()
if ((EUID != 0)); then as_root=(sudo); fi
if dpkg -s vkreplay >/dev/null 2>&1; then
  echo "vkreplay is installed already, and this test would remove it" >&2
  exit 1
fi

work=$(mktemp -d)
trap '"${as_root[@]}" dpkg --purge vkreplay; rm -rf "$work"' EXIT
cd "$work"
cpack -G DEB --config "$root/build/CPackConfig.cmake" -B . >/dev/null
"${as_root[@]}" dpkg --install vkreplay_*.deb

export PATH=/usr/sbin:/usr/bin:/sbin:/bin XDG_STATE_HOME=$work/state
# shellcheck disable=SC2016
sed -n '/^```sh$/,/^```$/{/^```/!p}' "$root/docs/tutorial.md" >tutorial.sh
bash -e tutorial.sh | tee tutorial.log
grep -Eq '^--edited +(faster|slower|same|unsure) .* within-tolerance' tutorial.log
# Capture with environment variables alone, as one would under a game launcher.
VKREPLAY_ENABLE=1 VKREPLAY_OUTPUT=alone vkreplay-example
vkreplay check alone
