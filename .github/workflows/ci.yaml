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
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [lint, test, test-slow, test-install, test-vm -k test_one_guest]
        kubernetes: ["1.34"]
        include:
          - {command: test, kubernetes: "1.30"}
          - {command: test-slow, kubernetes: "1.30"}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          fetch-depth: 0 # The tests build the released commit.
      - name: Allow user namespaces, of which lab nodes are made
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: ./dev ${{ matrix.command }}
        env:
          ROTA_KUBERNETES: ${{ matrix.kubernetes }}

  arm64:
    runs-on: ubuntu-24.04
    container: debian:bookworm # Ubuntu keeps its arm64 packages on another mirror.
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./dev test-arm64

  dockerfile:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - run: docker buildx build --platform linux/amd64,linux/arm64 .
