#!/usr/bin/env bash
# Fails if `make generate` would change a file. It works on a copy.
set -euo pipefail
cd "$(dirname "$0")/.."

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R go.mod go.sum cmd docs hack manifests pkg test "$copy"
rm -r "$copy/pkg/generated"
"$copy/hack/generate.sh"
for dir in docs manifests pkg; do
  diff -ru "$dir" "$copy/$dir" || { echo "generated files are out of date; run make generate" >&2; exit 1; }
done
go mod tidy -diff
