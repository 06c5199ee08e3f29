apiVersion: v2
name: rota
description: Reboots Kubernetes nodes in turn when their package manager asks for it
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.25.0-0"
keywords: [reboot, kured, node, maintenance]
