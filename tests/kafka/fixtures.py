"""One broker for the whole test session."""

import pytest

from connectors.kafka.embedded import embedded_broker
from tests.kafka.broker import ApacheKafka, Broker, why_unavailable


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
