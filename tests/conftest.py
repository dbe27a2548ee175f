import os
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from hypothesis import settings

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("VOROFIT_REFERENCE_DATA")
    if not folder:
        pytest.skip("VOROFIT_REFERENCE_DATA does not name the folder of public reference data")
    return Path(folder)


@pytest.fixture
def rng():
    return np.random.default_rng(0)
