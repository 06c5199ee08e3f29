name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  dev:
    name: ./dev ${{ matrix.command }} (Kubernetes ${{ matrix.kubernetes }})
    runs-on: ubuntu-24.04
    # Releases are built on Debian 12, so its compilers and libraries are the ones to test.
    container:
      image: debian:bookworm
      options: --privileged --init # The tests make namespaces, and leave orphans to reap.
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        command: [lint, test, test-slow, test-install, test-arm64, test-vm -k test_one_guest]
        kubernetes: ["1.34"]
        include:
          - {command: test, kubernetes: "1.30"}
          - {command: test-slow, kubernetes: "1.30"}
    steps:
      # Without git, the checkout is no repository. Its folder belongs to the runner's user.
      - name: Install git
        run: |
          apt-get update
          apt-get install -y --no-install-recommends ca-certificates git
          git config --system safe.directory '*'
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
          fetch-depth: 0 # The tests build the released commit.
      - run: ./dev ${{ matrix.command }}
        env:
          ROTA_KUBERNETES: ${{ matrix.kubernetes }}

  macos:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: brew install cjson pcre2 pkgconf # The runner has CMake.
      - name: Build and install the plugin as the manual says
        run: |
          cmake -S . -B build
          cmake --build build --parallel 4
          cmake --install build --prefix build/installed
      - name: Build and unpack the release's archive
        run: |
          packaging/macos.sh build/release
          mkdir build/unpacked
          tar -C build/unpacked -xf build/release/*.tar.gz
      - run: packaging/try-plugin.sh build/installed/bin
      - run: packaging/try-plugin.sh build/unpacked

  dockerfile:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: docker build --tag rota .
      - run: docker run --rm rota --version
