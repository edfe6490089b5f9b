import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bayesfast import _kernels

os.environ.setdefault("MPLBACKEND", "Agg")

settings.register_profile(
    "quick", max_examples=40, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(params=_kernels.available_isas)
def isa(request):
    """Run a test once for each instruction set that this processor has."""
    before = _kernels.isa
    _kernels.use(request.param)
    yield request.param
    _kernels.use(before)


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("BAYESFAST_DATA"):
        pytest.skip("set BAYESFAST_DATA to the folder of public data sets")
    return Path(os.environ["BAYESFAST_DATA"])
