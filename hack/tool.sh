#!/usr/bin/env bash
# Runs a development tool: tool.sh NAME ARGS... It is fetched into the cache where
# micromamba, or for promtool apt, is installed, and otherwise comes from PATH.
set -euo pipefail

name=$1
shift
case $name in
  golangci-lint) package=golangci-lint=2.12.2 ;;
  shellcheck) package=shellcheck ;;
  kubectl) package=kubernetes-client=1.34.3 ;;
  helm) package=kubernetes-helm=4.2.0 ;;
  actionlint) package=actionlint ;;
  promtool) package=prometheus ;;
  *) echo "tool.sh: unknown tool $name" >&2; exit 2 ;;
esac

prefix=${QUORATE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/quorate}/tools/$package
if [[ -x $prefix/bin/$name ]]; then
  :
elif [[ $name == promtool ]]; then
  # conda-forge's package has only the server.
  if command -v apt-get >/dev/null; then
    mkdir -p "$prefix/bin"
    (cd "$prefix" && apt-get download -qq "$package" && dpkg-deb --extract ./*.deb . && mv usr/bin/promtool bin/ && rm -r ./*.deb usr) >&2
  fi
elif command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$prefix" "$package" >&2
fi
if [[ -x $prefix/bin/$name ]]; then
  exec "$prefix/bin/$name" "$@"
elif command -v "$name" >/dev/null; then
  exec "$name" "$@"
fi
echo "tool.sh: install $package, or install micromamba to have it fetched" >&2
exit 1
