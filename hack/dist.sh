#!/usr/bin/env bash
# Builds an archive for each OS/ARCH given, and their checksums, into dist/.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(git describe --tags --always --dirty)
rm -rf dist
for platform in "$@"; do
  os=${platform%/*}
  name=quorate-$version-$os-${platform#*/}
  programs=(./cmd/kubectl-quorate)
  if [[ $os == linux ]]; then programs+=(./cmd/quorate-controller); fi
  mkdir -p "dist/$name"
  GOOS=$os GOARCH=${platform#*/} go build -buildvcs=true -tags=grpcnotrace -ldflags='-s -w' -o "dist/$name/" "${programs[@]}"
  cp LICENSE manifests/crd.yaml manifests/install.yaml "dist/$name"
  # Git writes both formats, and is there already.
  files=()
  for file in "dist/$name"/*; do files+=(--add-file="$file"); done
  archive=dist/$name.tar.gz
  if [[ $os == windows ]]; then archive=dist/$name.zip; fi
  git archive --prefix="$name/" "${files[@]}" --output="$archive" HEAD README.md docs
  rm -r "dist/${name:?}"
done
(cd dist && shasum -a 256 quorate-* | tee SHA256SUMS)
