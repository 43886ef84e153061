"""A model server that asks demur before it answers.

python examples/model_server.py --demur http://127.0.0.1:9464/decide --bootstrap-servers localhost:9092
curl localhost:8000 -d '{"id": "p1", "amount": 42.5, "country": "PT"}'
"""

import argparse
import json
import logging
import os

from aiohttp import ClientError, ClientSession, ClientTimeout, web
from confluent_kafka import Producer

parser = argparse.ArgumentParser(description="A model server that asks demur before it answers.")
parser.add_argument("--demur", default="http://127.0.0.1:9464/decide")
parser.add_argument("--bootstrap-servers", default="localhost:9092")
parser.add_argument("--topic", default="payments", help="demur's input topic")
parser.add_argument("--port", type=int, default=8000)
parser.add_argument("--timeout", type=float, default=0.05, help="seconds to wait for demur")
parser.add_argument("--fallback", choices=["accept", "abstain"], default="accept", help="without its answer")
options = parser.parse_args()

CLIENT = web.AppKey("client", ClientSession)
producer = Producer({"bootstrap.servers": options.bootstrap_servers})


def predict(event):
    """Stands in for your model."""
    amount = event.get("amount")
    return "fraud" if isinstance(amount, int | float) and amount > 150 else "honest"


async def ask(client, event):
    """One short try. A retry would add demur's trouble to the model's own latency."""
    try:
        async with client.post(options.demur, json=event) as response:
            return await response.json()
    except (ClientError, TimeoutError) as error:
        logging.warning("No decision from demur: %s", getattr(error, "status", type(error).__name__))
        return {"decision": options.fallback, "reason": "gate_unavailable"}


def publish(event):
    """demur learns from the topic alone, so every event goes there, whatever was decided."""
    try:
        producer.produce(options.topic, json.dumps(event))
    except BufferError:
        logging.warning("Kafka has been away for long, so demur will not learn from this event.")
    producer.poll(0)


async def answer(request):
    try:
        event = await request.json()
    except ValueError:
        event = None
    if not isinstance(event, dict):
        raise web.HTTPBadRequest(text="Send one event as a JSON object.\n")
    verdict = await ask(request.app[CLIENT], event)
    publish(event)
    prediction = predict(event) if verdict["decision"] == "accept" else None
    return web.json_response(
        {"prediction": prediction, "decision": verdict["decision"], "reason": verdict["reason"]}
    )


async def connections(app):
    token = os.environ.get("DEMUR_DECIDE_TOKEN")
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    timeout = ClientTimeout(total=options.timeout)
    async with ClientSession(headers=headers, timeout=timeout, raise_for_status=True) as app[CLIENT]:
        yield
    producer.flush(5)


app = web.Application()
app.add_routes([web.post("/", answer)])
app.cleanup_ctx.append(connections)
web.run_app(app, host="127.0.0.1", port=options.port)
