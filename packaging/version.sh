#!/bin/bash
# Prints the version that the image is tagged with, which is the one that the chart asks for.
set -euo pipefail

sed -n 's/^appVersion: "\(.*\)"/\1/p' "$(dirname "$0")/../charts/rota/Chart.yaml"
