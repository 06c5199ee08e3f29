# Needs the variable REGISTRY (HOST/PATH), and the secrets REGISTRY_USER and REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  REGISTRY: ${{ vars.REGISTRY }}
  DOWNLOADS: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}

# The image takes its libraries from the system that builds it, so both builds run in Debian. The
# second adds to the folder of the first.
jobs:
  arm64:
    runs-on: ubuntu-24.04-arm
    container: debian:bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: apt-get update && apt-get upgrade -y
      - run: ./dev release "$REGISTRY" build/release "$DOWNLOADS"
      - uses: actions/upload-artifact@v4
        with: {name: arm64, path: build/release}

  amd64:
    needs: arm64
    runs-on: ubuntu-24.04
    container: debian:bookworm
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with: {name: arm64, path: build/release}
      - run: apt-get update && apt-get upgrade -y
      - run: ./dev release "$REGISTRY" build/release "$DOWNLOADS"
      - uses: actions/upload-artifact@v4
        with: {name: release, path: build/release}

  publish:
    needs: amd64
    runs-on: ubuntu-24.04 # It comes with skopeo, helm, jq and gh.
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with: {name: release, path: build/release}
      - name: Log in to the registry
        env:
          LOGIN: ${{ secrets.REGISTRY_USER }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          skopeo login --username "$LOGIN" --password-stdin "${REGISTRY%%/*}" <<<"$PASSWORD"
          helm registry login --username "$LOGIN" --password-stdin "${REGISTRY%%/*}" <<<"$PASSWORD"
      - run: packaging/push.sh "$REGISTRY" build/release "${GITHUB_REF_NAME#v}"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes build/release/*
        env:
          GH_TOKEN: ${{ github.token }}
