"""A replica hears of every decision that another one makes."""

from contextlib import ExitStack

from connectors.kafka.clients.connection import Connection
from connectors.kafka.sidecar.job import Job
from connectors.kafka.sidecar.past_decisions import PastDecisions
from connectors.kafka.sidecar.session import Session
from tests.support.harness import produce


def test_a_new_owner_may_decide_before_the_old_one_hears_of_the_rebalance(apache_kafka, client):
    job, heard = Job(input_topic=apache_kafka.topic(), output_topic=apache_kafka.topic(), group="group"), []
    past = PastDecisions(job, lambda batch: heard.extend(batch.values.tolist()))
    produce(apache_kafka, job.output_topic, ["before the start"], partition=3)
    connection = Connection(bootstrap_servers=apache_kafka.address, client=client)
    with ExitStack() as stack:
        past.connect(Session(connection, job, None, stack))
        past.follow(owned=range(4))
        produce(apache_kafka, job.output_topic, ["its own"], partition=0)
        produce(apache_kafka, job.output_topic, ["the new owner's"], partition=3)
        past.follow(owned=range(2))
    assert heard == [b"before the start", b"the new owner's"]
