import os
import subprocess

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core

import pytest
from hypothesis import HealthCheck, settings

from mlptool.fit import budget
from mlptool.pages import report_tables
from mlptool_export.cores.footprint import footprint
from support import build_cache

pytest_plugins = ["pytester"]
subprocess.run = build_cache.run

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Skip the tests that need another program.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: computes for seconds, so --quick skips it")
    config.addinivalue_line("markers", "built_sizes: `report` and `--fit` build images, as they do for users")
    if config.getoption("quick"):
        config.pluginmanager.import_plugin("support.quick")


@pytest.fixture(autouse=True)
def estimated_sizes(request, monkeypatch):
    """`report` and `--fit` build images for their sizes only in the tests that are about those."""
    if not request.node.get_closest_marker("built_sizes"):
        monkeypatch.setattr(report_tables, "sizes", footprint)
        monkeypatch.setattr(budget, "built_needs", budget.estimated_needs)
