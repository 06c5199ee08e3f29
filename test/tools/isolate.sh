#!/usr/bin/env bash
# Usage: isolate.sh COMMAND [ARGUMENT...]
# Runs a command where it cannot reach the machine: in PID, mount and network namespaces of its own, with
# loopback alone and an empty /run. Nothing that it starts outlives it.
set -euo pipefail

as_user=()
((EUID == 0)) || as_user=(--map-current-user --keep-caps)

# The shell stays, as the PID 1 that reaps orphans. A user has capabilities only for its first two lines.
# shellcheck disable=SC2016 # The inner shell expands it.
exec unshare "${as_user[@]}" --mount --pid --net --fork --mount-proc --kill-child bash -ec '
    mount --no-mtab -t tmpfs -o mode=755 tmpfs /run
    PATH=$PATH:/usr/sbin:/sbin ip link set lo up
    ROTA_ISOLATED=1 setpriv --inh-caps=-all --ambient-caps=-all "$@"
    exit' isolate "$@"
