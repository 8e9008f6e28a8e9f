import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core

from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=50, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
