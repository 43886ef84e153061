"""Prometheus, Alertmanager and a webhook, on loopback, with the files in deploy/."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
import yaml

from tests.support.broker import free_ports

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
PATIENCE = 90


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


def read_yaml(path):
    return yaml.safe_load(path.read_text())


def get(url):
    with urlopen(url, timeout=10) as answer:
        return answer.read().decode()


def eventually(look):
    """The first true result of `look`, which may fail to connect until then."""
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := look():
                return found
        time.sleep(0.1)
    pytest.fail(f"nothing after {PATIENCE} s")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def webhook():
    """Yields its address, and the list of (path, headers, JSON body) that it receives."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            received.append((self.path, self.headers, json.loads(body)))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


@contextmanager
def alertmanager(folder, hook, receiver):
    """The shipped configuration with short waits. Every receiver points at `hook`."""
    shipped = (DEPLOY / "alertmanager/alertmanager.yml").read_text()
    config = yaml.safe_load(
        shipped.replace("/run/secrets", str(folder)).replace("https://hooks.example.com", hook)
    )
    for secret in ("pagerduty_routing_key", "webhook_token"):
        (folder / secret).write_text("from-a-file")
    (folder / "slack_webhook_url").write_text(f"{hook}/slack")
    config["global"] = {"pagerduty_url": f"{hook}/pagerduty"}
    config["route"] |= {"receiver": receiver, "group_wait": "1s", "group_interval": "1s"}
    config["templates"] = [str(DEPLOY / "alertmanager" / name) for name in config["templates"]]
    with _server(
        program("prometheus-alertmanager", "alertmanager"),
        folder / "alertmanager.yml",
        config,
        f"--storage.path={folder}/alertmanager",
        "--cluster.listen-address=",
    ) as address:
        yield address


@contextmanager
def prometheus(folder, target, alerts_to):
    """The shipped configuration, with seconds where the rules wait for minutes."""
    rules = read_yaml(DEPLOY / "prometheus/rules.yml")
    for group in rules["groups"]:
        group["interval"] = "1s"
        for rule in group["rules"]:
            rule |= {wait: "2s" for wait in ("for", "keep_firing_for") if wait in rule}
            rule["expr"] = rule["expr"].replace("[5m]", "[5s]").replace("[15m]", "[15s]")
    (folder / "rules.yml").write_text(yaml.safe_dump(rules))
    config = read_yaml(DEPLOY / "prometheus/prometheus.yml")
    config["global"]["scrape_interval"] = "1s"
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [alerts_to]}]
    with _server(
        program("prometheus"),
        folder / "prometheus.yml",
        config,
        f"--storage.tsdb.path={folder}/prometheus",
        f"--web.user-assets={ROOT}/docs",
        "--web.external-url=http://{address}",
    ) as address:
        yield address


def query(address, expression, seconds=None):
    """The series of an instant query, or of one over the latest `seconds`."""
    now = time.time()
    kind, span = (
        ("query_range", {"start": now - seconds, "end": now, "step": 1}) if seconds else ("query", {})
    )
    return json.loads(get(f"http://{address}/api/v1/{kind}?{urlencode({'query': expression, **span})}"))[
        "data"
    ]["result"]


@contextmanager
def _server(binary, path, config, *flags):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    path.write_text(yaml.safe_dump(config))
    flags = [flag.replace("{address}", address) for flag in flags]
    with running(
        binary, f"--config.file={path}", f"--web.listen-address={address}", "--log.level=warn", *flags
    ):
        eventually(lambda: get(f"http://{address}/-/ready"))
        yield address
