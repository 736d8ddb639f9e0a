# shellcheck shell=bash
# For scripts that unpack Debian's packages into a folder of their own. It needs no root, and
# touches neither the system's packages nor its package lists.

release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# Sets `apt` to an apt-get command that knows only one suite, and takes nothing for installed.
# With --download-only, it puts packages in WORK/cache/archives.
# usage: open_suite WORK SUITE deb|deb-src
open_suite() {
  local work=$1 suite=$2 kind=$3 mirror
  mirror=$(apt-get update --print-uris | sed -n "s|^'\(.*\)/dists/$release/InRelease'.*|\1|p" | head -n 1)
  if [[ -z $mirror ]]; then
    echo "apt's configuration has no mirror for $release." >&2
    exit 3
  fi
  mkdir -p "$work/lists/partial" "$work/cache/archives/partial"
  echo "$kind $mirror $suite main" >"$work/sources.list"
  touch "$work/status"
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$work/sources.list" -o Dir::Etc::SourceParts=/dev/null
    -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work/cache"
    -o Debug::NoLocking=1 -o APT::Sandbox::User=root -o APT::Update::Post-Invoke::=)
  "${apt[@]}" update
}

# Unpacks a source package of the open suite, with Debian's patches.
# usage: unpack_source PACKAGE FOLDER
unpack_source() {
  mkdir -p "$2.download"
  (cd "$2.download" && "${apt[@]}" source --only-source --download-only "$1" >/dev/null)
  dpkg-source -q --no-check -x "$2.download"/*.dsc "$2" >/dev/null
}
