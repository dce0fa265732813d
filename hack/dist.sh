#!/usr/bin/env bash
# Builds into dist/ an archive for each OS/ARCH given, the chart, the plain manifests, a
# krew manifest and checksums. IMAGE, DOWNLOAD_URL and DOCS_URL say where they will be.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(git describe --tags --always --dirty)
image=${IMAGE:?} downloads=${DOWNLOAD_URL:?} docs=${DOCS_URL:?}
# Helm and krew want a semantic version, which a checkout with no tag does not have.
[[ $version =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]] || version=v0.0.0-g$version
rm -rf dist
mkdir dist

# released prints a file with the release's image and manual in place of the checkout's.
released() {
  local text
  text=$(<"$1")
  text=${text//quorate.local\/quorate-controller:dev/"$image"}
  printf '%s\n' "${text//docsURL: docs/docsURL: "$docs"}"
}
released manifests/install.yaml >dist/install.yaml
cp manifests/crd.yaml dist
cp -r manifests/chart dist/chart
released manifests/chart/values.yaml >dist/chart/values.yaml
hack/tool.sh helm package dist/chart --version "${version#v}" --app-version "$version" --destination dist
rm -r dist/chart

cat >dist/quorate.yaml <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: quorate
spec:
  version: $version
  homepage: $docs
  shortDescription: Audit and guard quorum systems
  description: Finds what a drain or a rollout would do to your StatefulSets, and operates Quorate.
  platforms:
END
for platform in "$@"; do
  os=${platform%/*}
  name=quorate-$version-$os-${platform#*/}
  programs=(./cmd/kubectl-quorate)
  if [[ $os == linux ]]; then programs+=(./cmd/quorate-controller); fi
  mkdir -p "dist/$name"
  GOOS=$os GOARCH=${platform#*/} go build -buildvcs=true -tags=grpcnotrace -ldflags='-s -w' -o "dist/$name/" "${programs[@]}"
  cp LICENSE dist/crd.yaml dist/install.yaml "dist/$name"
  # Git writes both formats, and is there already.
  files=()
  for file in "dist/$name"/*; do files+=(--add-file="$file"); done
  archive=dist/$name.tar.gz
  plugin=kubectl-quorate
  if [[ $os == windows ]]; then archive=dist/$name.zip plugin+=.exe; fi
  git archive --prefix="$name/" "${files[@]}" --output="$archive" HEAD README.md docs manifests/helm-plugin manifests/argocd
  rm -r "dist/${name:?}"
  cat >>dist/quorate.yaml <<END
  - selector:
      matchLabels: {os: $os, arch: ${platform#*/}}
    uri: $downloads/${archive#dist/}
    sha256: "$(shasum -a 256 "$archive" | cut -d ' ' -f 1)"
    files:
    - {from: $name/$plugin, to: .}
    - {from: $name/LICENSE, to: .}
    bin: $plugin
END
done
(cd dist && shasum -a 256 quorate-* crd.yaml install.yaml | tee SHA256SUMS)
