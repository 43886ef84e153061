import pytest

from connectors import reference_file
from monitor import Reference
from tests.support.harness import Deployment, payments


@pytest.fixture(scope="session")
def reference(tmp_path_factory):
    path = tmp_path_factory.mktemp("reference") / "payments.demur"
    reference_file.save(Reference.fit(payments(10_000, seed=0)), path)
    return path


@pytest.fixture(params=["kafka-python", "confluent"])
def client(request):
    return request.param


@pytest.fixture
def anywhere(broker, client, reference, tmp_path):
    """A deployment on whichever broker there is."""
    deployment = Deployment(broker, client, reference, tmp_path)
    yield deployment
    deployment.close()


@pytest.fixture
def deployment(apache_kafka, anywhere):
    """A deployment on Apache Kafka."""
    return anywhere
