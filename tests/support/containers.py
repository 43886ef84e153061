"""Runs what a container would, as a local process: the image's entry point with a file's settings."""

import json
import os
import re
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.support.broker import free_ports
from tests.support.programs import ROOT, read_yaml, running

SERVICES = read_yaml(ROOT / "docker-compose.yml")["services"]
DOCKERFILE = (ROOT / "Dockerfile").read_text()
IMAGE = {key: json.loads(words) for key, words in re.findall(r"^(ENTRYPOINT|CMD) (.*)", DOCKERFILE, re.M)}


class Host:
    """Stands in for a container's surroundings: its volume, its broker and its port."""

    def __init__(self, broker, folder):
        self.broker, self.folder = broker, folder
        self.port = free_ports(1)[0]
        self.url = f"http://127.0.0.1:{self.port}"
        self.input_topic = broker.topic()

    def localise(self, text):
        if text == SERVICES["demur"]["environment"]["DEMUR_INPUT_TOPIC"]:
            return self.input_topic
        text = re.sub(r"kafka:\d+", self.broker.address, text)
        return re.sub("/(data|config|secret)/", f"{self.folder}/", text)

    def service(self, name):
        service = SERVICES[name]
        words = service.get("entrypoint", IMAGE["ENTRYPOINT"]) + service.get("command", IMAGE["CMD"])
        return self.start(words, service.get("environment", {}))

    @contextmanager
    def start(self, words, environment):
        variables = dict(re.findall(r"(DEMUR_\w+)=(\S+)", DOCKERFILE)) | environment
        local = {
            "DEMUR_METRICS_HOST": "127.0.0.1",
            "DEMUR_STREAM": variables.get("DEMUR_STREAM"),
            "DEMUR_OUTPUT_TOPIC": self.broker.topic(),
            "DEMUR_GROUP": uuid.uuid4().hex,
        }
        variables = {name: local.get(name) or self.localise(value) for name, value in variables.items()}
        variables["DEMUR_METRICS_PORT"] = str(self.port)
        binary, *arguments = map(self.localise, words)
        with running(
            Path(sys.executable).with_name(binary), *arguments, env=os.environ | variables
        ) as process:
            yield process
