import numpy as np
import pytest

from monitor import Reference
from tests.support.streams import payments


@pytest.fixture(scope="session")
def reference():
    return Reference.fit(payments(np.random.default_rng(100), 8000))


@pytest.fixture
def rng():
    return np.random.default_rng(0)
