#!/usr/bin/env bash
# Fails if Go code written against the release, under pkg/ or hack/cluster, would
# no longer compile.
set -euo pipefail
cd "$(dirname "$0")/.."

release=$(hack/release-source.sh) || { status=$?; ((status == 3)) || exit $status; echo "the API was not compared" >&2; exit 0; }
tool=$(go -C hack/tools/apidiff tool -n apidiff)
module=quorate.dev/quorate
# It names each internal package that it passes over.
apidiff() { "$tool" "$@" 2> >(grep -v "^Ignoring internal package" >&2); }
exported=$(mktemp)
trap 'rm -f "$exported"' EXIT

(cd "$release" && apidiff -m -w "$exported" "$module")
# apidiff exits with 0 whatever it finds, and reports on the test harness too.
changes=$(apidiff -m -incompatible "$exported" "$module")
if grep -E "^- (package )?(\./|$module/)(pkg/|hack/cluster)" <<<"$changes"; then
  echo "these changes break code that was written against the release" >&2
  exit 1
fi
