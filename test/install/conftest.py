"""These tests run by themselves, on the cluster tests' lab."""

from cluster.conftest import lab, plane, pytest_runtest_makereport

__all__ = ["lab", "plane", "pytest_runtest_makereport"]
