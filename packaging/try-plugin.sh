#!/bin/bash
# Usage: try-plugin.sh FOLDER
# Runs the commands of the plugin in FOLDER that need no cluster, for a system on which the tests cannot
# run. This must work with macOS's bash 3.2.
set -euo pipefail

folder=${1:?usage: try-plugin.sh FOLDER}

# expect PATTERN PROGRAM ARGUMENT...
expect() {
    local output
    if ! output=$("$folder/$2" "${@:3}" 2>&1) || ! grep -qE -- "$1" <<<"$output"; then
        printf '%s\n' "$output" "try-plugin.sh: ${*:2} should pass and print: $1" >&2
        exit 1
    fi
    echo "Passed: ${*:2}"
}

expect "^rota $("$(dirname "$0")/version.sh")\$" kubectl-rota --version
expect 'rota plan' kubectl-rota --help
expect 'alert-filter-regexp.*Watchdog' kubectl-rota config '--alert-filter-regexp=^(?i)Watchdog$'
expect '^open' kubectl-rota schedule --start-time=9:00 --end-time=10:00 --time-zone=America/New_York \
    --at=2031-07-01T13:30:00Z
expect '^status' kubectl_complete-rota stat
