"""POST /decide, on a policy that is frozen in the middle of a drift."""

import asyncio
import io
import json

import numpy as np
import pytest
from aiohttp import test_utils

from connectors.codecs.json_events import JsonDecoder
from connectors.pipeline import Pipeline
from connectors.web.decider import MOST_EVENTS, Decider
from connectors.web.frontend import decide
from connectors.web.frontend.backend import Backend
from connectors.web.frontend.batching import Batcher
from connectors.web.frontend.policies import Policies
from connectors.web.frontend.routes import application
from connectors.web.server import serve
from connectors.web.views import PlatformView, StreamView
from monitor import Monitor, Reference
from monitor.policy.draw import position_of
from tests.support.fleet import request
from tests.support.harness import payments

EVENTS = [event | {"id": f"p{at}"} for at, event in enumerate(payments(400, seed=2, shift=2))]


@pytest.fixture(scope="module")
def reference():
    return Reference.fit(payments(5000, seed=0))


@pytest.fixture(scope="module")
def monitor(reference):
    return drifting(reference)


@pytest.fixture(scope="module")
def stream(monitor):
    return view_of(monitor)


@pytest.fixture(scope="module")
def url(stream):
    with serving(stream) as address:
        yield address


def drifting(reference):
    monitor = Monitor(reference)
    monitor.observe(payments(3000, seed=1, shift=2))
    return monitor


def view_of(monitor):
    decider = Decider(monitor.scorer(), JsonDecoder(monitor.reference.schema, "id"), shadow=False)
    return StreamView(Pipeline(monitor, "payments"), decider)


def serving(stream):
    return serve(lambda: PlatformView({"payments": stream}, True), port=0)


def in_this_process(policies, visit, *, exposed=False):
    """What `visit` returns, given a client of the frontend's routes."""

    async def run():
        backend = Backend(io.BytesIO())
        backend.policies = policies
        async with test_utils.TestClient(
            test_utils.TestServer(application(backend, exposed=exposed))
        ) as client:
            return await visit(client)

    return asyncio.run(run())


def answer(url, body):
    code, text = request(f"{url}/decide", body)
    assert code == 200, text
    return json.loads(text)


def test_it_gives_the_monitors_decisions_and_teaches_it_nothing(stream, monitor):
    before = monitor.status().events
    expected = monitor.score(EVENTS, [position_of(event["id"].encode()) for event in EVENTS])
    with serving(stream) as url:
        records = answer(url, EVENTS)
        assert [answer(url, event) for event in EVENTS[:20]] == records[:20]
        metrics = request(f"{url}/metrics")[1]
    assert 0.1 < expected.accepted.mean() < 0.9
    assert [record["decision"] == "accept" for record in records] == expected.accepted.tolist()
    assert [record["accept_probability"] for record in records] == pytest.approx(expected.accept_probability)
    assert (records[0]["id"], records[0]["reference"]) == ("p0", monitor.reference.id)
    assert monitor.status().events == before
    accepted = expected.accepted.sum() + expected.accepted[:20].sum()
    assert f'demur_http_decisions_total{{decision="accept",stream="payments"}} {accepted}.0' in metrics
    assert 'demur_http_requests_total{code="200",stream="payments"} 21.0' in metrics


def test_equal_events_without_an_id_are_accepted_at_their_probability(url):
    records = answer(url, EVENTS)
    at = int(np.argmin([abs(record["accept_probability"] - 0.5) for record in records]))
    assert 0.2 < records[at]["accept_probability"] < 0.8
    copies = answer(url, [EVENTS[at] | {"id": None}] * MOST_EVENTS)
    accepted = np.mean([record["decision"] == "accept" for record in copies])
    assert accepted == pytest.approx(records[at]["accept_probability"], abs=0.035)  # seven standard errors


def test_events_that_arrive_together_are_decided_in_one_call_and_each_as_if_alone(stream, monkeypatch):
    decider, sizes, answer_each = stream.decider, [], Decider.answer_each
    rows = {"instances": [{key: event[key] for key in event if key != "id"} for event in EVENTS[:3]]}
    odd = [{"id": "empty"}, {"id": "ragged", "amount": [1, {}]}, {"id": "rows"} | rows, EVENTS[:2], 7]
    bodies = [json.dumps(body).encode() for body in (*EVENTS[:30], *odd, *EVENTS[30:60])]

    def counting(self, questions):
        sizes.append(len(questions))
        return answer_each(self, questions)

    async def ask(*some):
        batcher = Batcher()
        answers = await asyncio.gather(
            *(batcher.answer(decider, each) for each in some), return_exceptions=True
        )
        return list(map(repr, answers))

    alone = [asyncio.run(ask(body))[0] for body in bodies]
    monkeypatch.setattr(Decider, "answer_each", counting)
    assert asyncio.run(ask(*bodies)) == alone
    assert sizes == [62]


def test_a_list_keeps_its_places(url):
    records = answer(url, [7, EVENTS[0] | {"amount": "much"}, EVENTS[1]])
    assert [record["reason"] == "invalid_event" for record in records] == [True, True, False]
    assert (answer(url, []), len(answer(url, EVENTS[:1]))) == ([], 1)


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        (b'{"amount": ', 400, "valid JSON"),
        (b"", 400, "valid JSON"),
        (b"\xff\xfe{", 400, "valid JSON"),
        (b"7", 400, "an object, or a list"),
        (b"[" * 100_000, 400, "valid JSON"),
        ([{}] * (MOST_EVENTS + 1), 413, "10,000 events"),
        (b" " * (decide.MOST_BYTES + 1), 413, "4,194,304 bytes"),
    ],
    ids=["cut", "empty", "binary", "number", "nested", "many", "large"],
)
def test_a_bad_body_is_refused_with_its_cause(url, body, code, cause):
    status, text = request(f"{url}/decide", body)
    assert status == code
    assert cause in json.loads(text)["error"]


@pytest.mark.parametrize(("length", "code"), [(10**12, b"413"), (10, b"408")])
def test_a_body_that_never_comes_is_not_waited_for(stream, monkeypatch, length, code):
    monkeypatch.setattr(decide, "BODY_WAIT", 0.1)

    async def visit(client):
        reader, writer = await asyncio.open_connection(client.host, client.port)
        writer.write(b"POST /decide HTTP/1.1\r\nHost: demur\r\nContent-Length: %d\r\n\r\n" % length)
        status = await reader.readline()
        writer.close()
        return status.split()[1]

    assert in_this_process(Policies({"payments": stream.decider}), visit) == code


def test_each_stream_has_its_path_and_answers_503_until_warm(stream):
    streams = {"eu/pay ments": stream, "cold": stream._replace(decider=None)}
    with serve(lambda: PlatformView(streams, True), port=0) as url:
        paths = ("streams/eu%2Fpay%20ments/decide", "streams/cold/decide", "streams/other/decide", "decide")
        assert [request(f"{url}/{path}", EVENTS[0])[0] for path in paths] == [200, 503, 404, 404]


@pytest.mark.parametrize(
    ("exposed", "token", "header", "code"),
    [
        (False, None, "", 200),
        (True, None, "", 403),
        (True, None, "Bearer None", 403),
        (True, "quince", "", 401),
        (True, "quince", "Bearer medlar", 401),
        (True, "quince", "Bearer quinc\xe9", 401),
        (True, "quince", "Basic quince", 401),
        (True, "quince", "bearer quince", 200),
        (False, "quince", "", 401),
    ],
)
def test_beyond_loopback_it_needs_the_token(stream, exposed, token, header, code):
    async def visit(client):
        return (await client.post("/decide", json=EVENTS[0], headers={"Authorization": header})).status

    assert in_this_process(Policies({"payments": stream.decider}, token), visit, exposed=exposed) == code


def test_metrics_need_no_token(stream):
    with serve(lambda: PlatformView({"payments": stream}, True, token="quince"), port=0) as url:
        assert (request(f"{url}/decide", EVENTS[0])[0], request(f"{url}/metrics")[0]) == (401, 200)
