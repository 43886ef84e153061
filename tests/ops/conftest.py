import numpy as np
import pytest

from connectors.demo.payments import payments, reference_table
from connectors.pipeline import Pipeline
from monitor import Monitor, Reference


@pytest.fixture(scope="session")
def payments_reference():
    return Reference.fit(reference_table())


@pytest.fixture
def pipeline(payments_reference):
    return Pipeline(Monitor(payments_reference), "payments")


@pytest.fixture
def traffic(payments_reference):
    random = np.random.default_rng(7)
    return lambda count, incident=None: payments_reference.schema.coerce(payments(random, count, incident))
