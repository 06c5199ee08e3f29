"""A real Kubernetes control plane with nodes made of namespaces. docs/testing.md describes it."""

from .cluster import Lab
from .control_plane import ControlPlane
from .node import Node
from .waiting import stays, wait_for

__all__ = ["ControlPlane", "Lab", "Node", "stays", "wait_for"]
