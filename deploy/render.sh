#!/bin/bash
# Prints rota.yaml, the chart with its defaults. Further arguments go to `helm template`.
set -euo pipefail

echo "# Made by deploy/render.sh from charts/rota. Needs Kubernetes 1.30. Set the image before you apply it."
helm template rota "$(dirname "$0")/../charts/rota" --namespace kube-system --kube-version 1.30.0 "$@" |
    sed -E '/^ *$|^# Source: |helm\.sh\/chart: |app\.kubernetes\.io\/managed-by: /d'
