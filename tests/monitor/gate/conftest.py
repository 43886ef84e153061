import pytest

from tests.support.models import classified, fitted, regressed


@pytest.fixture(scope="session")
def classifier():
    return fitted(classified(8000, 0))


@pytest.fixture(scope="session")
def regressor():
    return fitted(regressed(6000, 0))
