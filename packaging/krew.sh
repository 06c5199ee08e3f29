#!/bin/bash
# Usage: krew.sh VERSION URL ARCHIVE...
# Prints the krew manifest of the plugin's archives, which will be downloaded from the folder at URL.
# Each is named kubectl-rota-VERSION-OS-ARCHITECTURE.tar.gz.
set -euo pipefail

version=$1 url=${2%/}
shift 2

cat <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: rota
spec:
  version: v$version
  shortDescription: Watch and steer the reboots of nodes
  description: |
    rota reboots Kubernetes nodes in turn when their package manager asks for it.
    This plugin shows why each node waits, and pauses, approves and resumes reboots.
  caveats: |
    The cluster must run rota's agent.
    For completion, link the plugin under a second name:
      ln -s kubectl-rota "\${KREW_ROOT:-\$HOME/.krew}/bin/kubectl_complete-rota"
  platforms:
END
for archive; do
    platform=${archive##*kubectl-rota-"$version"-}
    platform=${platform%.tar.gz}
    sum=$(sha256sum <"$archive")
    cat <<END
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: "$url/${archive##*/}"
      sha256: "${sum%% *}"
      bin: kubectl-rota
END
done
