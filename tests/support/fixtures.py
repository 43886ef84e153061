"""One broker for the whole test session, and a pipeline on the demo's payments."""

import numpy as np
import pytest

from connectors.demo.payments import REFERENCE_ROWS, payments
from connectors.kafka.clients.embedded import embedded_broker
from connectors.pipeline import Pipeline
from monitor import Monitor, Reference
from tests.support.broker import ApacheKafka, Broker, why_unavailable


@pytest.fixture(scope="session")
def apache_kafka(tmp_path_factory):
    if reason := why_unavailable():
        pytest.skip(reason)
    with ApacheKafka(tmp_path_factory.mktemp("kafka")) as kafka:
        yield kafka


@pytest.fixture(scope="session")
def broker(request):
    """Apache Kafka where it can run, else the embedded broker."""
    if why_unavailable():
        with embedded_broker() as address:
            yield Broker(address)
    else:
        yield request.getfixturevalue("apache_kafka")


@pytest.fixture(scope="session")
def payments_reference():
    return Reference.fit(payments(np.random.default_rng(0), REFERENCE_ROWS))


@pytest.fixture
def pipeline(payments_reference):
    return Pipeline(Monitor(payments_reference), "payments")


@pytest.fixture
def traffic(payments_reference):
    random = np.random.default_rng(7)
    return lambda count, incident=None: payments_reference.schema.coerce(payments(random, count, incident))
