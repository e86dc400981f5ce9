"""What every test file shares: the public data sets, and Hypothesis's profiles."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("reference")

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"

settings.register_profile(
    "quick",
    max_examples=100,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=10_000, derandomize=False, print_blob=True
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def shared_data():
    """A function from a data file's name to its path, which skips the test if it is absent."""

    def path_of(name):
        if not SHARED_DATA.is_dir():
            pytest.skip(f"{name} is read from ../shared/data, which is not beside this checkout")
        return SHARED_DATA / name

    return path_of
