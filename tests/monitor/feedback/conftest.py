import pytest

from monitor import Reference
from tests.support.sales import sales


@pytest.fixture(scope="session")
def reference():
    return Reference.fit(sales(6000, 0), ignore=["loss"])
