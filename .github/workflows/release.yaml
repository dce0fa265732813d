# Publishes a release for each tag such as v1.2.3. This workflow has never run.
# It needs the variable REGISTRY, a host and a path in lower case, and the secrets
# REGISTRY_USER and REGISTRY_PASSWORD.
name: release
on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]
permissions:
  contents: write
jobs:
  release:
    runs-on: ubuntu-latest
    env:
      REGISTRY: ${{ vars.REGISTRY }}
      IMAGE: ${{ vars.REGISTRY }}/quorate-controller:${{ github.ref_name }}
      CHARTS: oci://${{ vars.REGISTRY }}/charts
      DOWNLOAD_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      DOCS_URL: ${{ github.server_url }}/${{ github.repository }}/blob/${{ github.ref_name }}/docs
    steps:
    - uses: actions/checkout@v4
      with:
        fetch-depth: 0 # The checks compare with the last release.
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: mamba-org/setup-micromamba@v2
      with:
        init-shell: none
    - name: Check
      run: make verify test
    - name: Log in
      env:
        USERNAME: ${{ secrets.REGISTRY_USER }}
        PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: |
        docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
        hack/tool.sh helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
    - name: Publish the image and the chart
      run: make publish
    - name: Publish the archives, the manifests and the krew manifest
      env:
        GH_TOKEN: ${{ github.token }}
      run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
