#!/usr/bin/env bash
# Regenerates deepcopy functions, the clientset, listers, informers, the CRDs,
# the API reference, install.yaml and the chart's files.
set -euo pipefail
cd "$(dirname "$0")/.."

module=quorate.dev/quorate

# The generators live in a module of their own, but must run in this one.
generator() { "$(go -C hack/tools/codegen tool -n "$1")" "${@:2}"; }

# clients takes a folder under pkg/apis, and the folder that its clients go to.
clients() {
  local api=$module/pkg/apis/$1/v1alpha1 dir=$2 generated=$module/$2
  generator deepcopy-gen --go-header-file /dev/null --output-file zz_generated.deepcopy.go "$api"
  generator client-gen --go-header-file /dev/null --clientset-name versioned --input-base "$module/pkg/apis" \
    --input "$1/v1alpha1" --output-dir "$dir/clientset" --output-pkg "$generated/clientset"
  generator lister-gen --go-header-file /dev/null --output-dir "$dir/listers" --output-pkg "$generated/listers" "$api"
  generator informer-gen --go-header-file /dev/null --versioned-clientset-package "$generated/clientset/versioned" \
    --listers-package "$generated/listers" --output-dir "$dir/informers" --output-pkg "$generated/informers" "$api"
}
clients quorate pkg/generated
clients guard pkg/generated/guard

crd=$(generator controller-gen crd:generateEmbeddedObjectMeta=true paths="$module/pkg/apis/quorate/v1alpha1" \
  paths="$module/pkg/apis/guard/v1alpha1" output:crd:stdout | go run ./hack/crdtrim)
echo "$crd" >manifests/crd.yaml
go run ./hack/apidocs <manifests/crd.yaml >docs/api.md

install=$(hack/tool.sh kubectl kustomize manifests)
printf '# Generated from kustomization.yaml. DO NOT EDIT.\n%s\n' "$install" >manifests/install.yaml

# A chart can read only the files that are inside it.
cp manifests/crd.yaml manifests/monitoring/alerts.yaml manifests/monitoring/dashboard.json manifests/chart/files
