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

# The image takes its packages from the distribution that builds it, so both Linux builds run in Debian.
# The one for amd64 comes last, and writes the krew manifest and the checksums for all.
jobs:
  macos:
    strategy:
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: brew install cjson pcre2 pkgconf # The runner has CMake.
      - run: packaging/macos.sh build/release
      - uses: actions/upload-artifact@v7
        with: {name: "part-${{ matrix.runner }}", path: build/release}

  arm64:
    runs-on: ubuntu-24.04-arm
    container: debian:bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: ./dev release "$REGISTRY" build/release "$DOWNLOADS"
      - uses: actions/upload-artifact@v7
        with: {name: part-arm64, path: build/release}

  amd64:
    needs: [arm64, macos]
    runs-on: ubuntu-24.04
    container: debian:bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
        with: {pattern: part-*, merge-multiple: true, path: build/release}
      - run: ./dev release "$REGISTRY" build/release "$DOWNLOADS"
      - uses: actions/upload-artifact@v7
        with: {name: release, path: build/release}

  publish:
    needs: amd64
    runs-on: ubuntu-24.04 # It comes with skopeo, helm, jq and gh.
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v8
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
