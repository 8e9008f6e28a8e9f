import os
import subprocess

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core

from hypothesis import HealthCheck, settings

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
    if config.getoption("quick"):
        config.pluginmanager.import_plugin("support.quick")
