"""No container engine is needed: the files are validated, and their commands run as local processes."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import yaml

from connectors import reference_file
from connectors.web.server import DEFAULT_PORT
from tests.support.containers import DOCKERFILE, IMAGE, SERVICES, Host
from tests.support.harness import records
from tests.support.programs import DEPLOY, ROOT, eventually, get, program


def test_compose_accepts_the_stack():
    subprocess.run([program("docker-compose"), "config", "--quiet"], cwd=ROOT, check=True)


def test_images_are_pinned_ports_are_on_loopback_and_mounted_files_exist():
    images = [service["image"] for service in SERVICES.values() if "build" not in service]
    for image in images + re.findall(r"^FROM (\S+)", DOCKERFILE, re.M):
        assert re.search(r":v?\d+\.\d+\.\d+", image)
    for service in SERVICES.values():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", ()))
        assert all((ROOT / v.split(":")[0]).is_dir() for v in service.get("volumes", ()) if v[0] == ".")
    for sources in re.findall(r"^COPY (\w.*) \S+$", DOCKERFILE, re.M):
        for source in sources.split():
            assert (ROOT / source).exists()
            assert f"!{source}\n" in (ROOT / ".dockerignore").read_text()


def test_the_compose_producer_sends_payments(broker, tmp_path):
    host = Host(broker, tmp_path)
    with host.service("producer"):
        assert eventually(lambda: records(broker, host.input_topic))[0]["amount"] > 0


def test_the_kubernetes_sidecar_starts_answers_its_probes_and_stops(broker, tmp_path, payments_reference):
    deployment, monitor = yaml.safe_load_all((DEPLOY / "kubernetes/sidecar.yml").read_text())
    pod = deployment["spec"]["template"]
    (sidecar,) = (container for container in pod["spec"]["containers"] if container["name"] == "demur")
    (port,) = sidecar["ports"]
    assert monitor["spec"]["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert port == {"name": monitor["spec"]["podMetricsEndpoints"][0]["port"], "containerPort": DEFAULT_PORT}

    host = Host(broker, tmp_path)
    copied_to = pod["spec"]["initContainers"][0]["command"][-1]
    reference_file.save(payments_reference, Path(host.localise(copied_to)))
    environment = {variable["name"]: variable["value"] for variable in sidecar["env"]}
    with host.start(IMAGE["ENTRYPOINT"] + sidecar["args"], environment) as process:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            request = sidecar[probe]["httpGet"]
            assert request["port"] == port["name"]
            eventually(lambda: get(host.url + request["path"]))  # noqa: B023
        process.send_signal(signal.SIGTERM)
        assert process.wait(pod["spec"]["terminationGracePeriodSeconds"]) == 0


def test_the_committed_dashboard_is_the_generated_one():
    generated = subprocess.check_output([sys.executable, DEPLOY / "grafana/generate.py"], text=True)
    assert generated == (DEPLOY / "grafana/dashboards/demur.json").read_text()


def test_the_settings_page_is_in_step_with_the_command_line():
    generated = subprocess.check_output([sys.executable, ROOT / "docs/generate_settings.py"], text=True)
    assert "| `--abstain-cost` | replay" in generated
    assert generated == (ROOT / "docs/settings.md").read_text(), "run docs/generate_settings.py --write"
