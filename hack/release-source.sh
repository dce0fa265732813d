#!/usr/bin/env bash
# Prints a folder that has the source of a release that must keep working, given
# its commit. It exits with 3 in a copy that has no history to take it from.
set -euo pipefail
cd "$(dirname "$0")/.."

release=${1:?name a release by its commit; test/framework/releases.go lists them}
dir=${QUORATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/quorate}/releases/$release
if [[ ! -d $dir ]]; then
  if [[ $(git rev-parse --is-shallow-repository 2>/dev/null) == true ]]; then
    git fetch --quiet --unshallow >&2 || true
  fi
  if ! git cat-file -e "$release^{commit}" 2>/dev/null; then
    echo "this copy does not have commit $release; clone the whole history" >&2
    exit 3
  fi
  mkdir -p "$(dirname "$dir")"
  unpacked=$(mktemp -d "$dir.XXXXXX")
  git archive "$release" | tar -x -C "$unpacked"
  mv "$unpacked" "$dir"
fi
echo "$dir"
