"""No container engine is needed: the files are validated, and their commands run as local processes."""

import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import yaml

from connectors import reference_file
from connectors.web.server import DEFAULT_PORT
from tests.support.containers import DOCKERFILE, IMAGE, SERVICES, Host
from tests.support.fleet import request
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


def manifest(name):
    """Its objects by kind, the pod, and demur's container, which Prometheus must be able to find."""
    objects = {each["kind"]: each for each in yaml.safe_load_all((DEPLOY / "kubernetes" / name).read_text())}
    pod, monitor = objects["Deployment"]["spec"]["template"], objects["PodMonitor"]["spec"]
    (demur,) = (container for container in pod["spec"]["containers"] if container["name"] == "demur")
    assert monitor["selector"]["matchLabels"].items() <= pod["metadata"]["labels"].items()
    assert demur["ports"] == [
        {"name": monitor["podMetricsEndpoints"][0]["port"], "containerPort": DEFAULT_PORT}
    ]
    assert {mount["name"] for mount in demur["volumeMounts"]} <= {
        each["name"] for each in pod["spec"]["volumes"]
    }
    return objects, pod, demur


def test_the_kubernetes_deployment_answers_its_probes_and_its_token_and_stops(
    broker, tmp_path, payments_reference
):
    objects, pod, demur = manifest("deployment.yml")
    assert objects["Service"]["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
    host = Host(broker, tmp_path)
    config = host.localise(objects["ConfigMap"]["data"]["demur.toml"])
    config = config.replace('"payments"', f'"{host.input_topic}"').replace(
        "payments.decisions", broker.topic()
    )
    assert tomllib.loads(config)["client"] == SERVICES["demur"]["environment"]["DEMUR_CLIENT"] == "confluent"
    (tmp_path / "demur.toml").write_text(config)
    (tmp_path / "token").write_text("quince-7")
    reference_file.save(payments_reference, tmp_path / "payments.demur")
    with host.start(IMAGE["ENTRYPOINT"] + demur["args"], {}) as process:
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            asked = demur[probe]["httpGet"]
            assert asked["port"] == demur["ports"][0]["name"]
            eventually(lambda: get(host.url + asked["path"]))  # noqa: B023
        url = f"{host.url}/streams/payments/decide"
        assert request(url, {})[0] == 401
        assert request(url, {}, {"Authorization": "Bearer quince-7"})[0] == 200
        process.send_signal(signal.SIGTERM)
        assert process.wait(pod["spec"]["terminationGracePeriodSeconds"]) == 0


def test_the_kubernetes_sidecar_has_no_probe_and_outlives_its_failures(broker, tmp_path, payments_reference):
    _, pod, demur = manifest("sidecar.yml")
    assert not [key for key in demur if key.endswith("Probe")]
    environment = {each["name"]: each["value"] for each in demur["env"] if "value" in each}
    assert (environment["DEMUR_CLIENT"], environment["DEMUR_GIVE_UP_AFTER"]) == ("confluent", "inf")
    host = Host(broker, tmp_path)
    with host.start(IMAGE["ENTRYPOINT"] + demur["args"], environment) as process:
        # Without its reference, any other demur would have exited by now.
        eventually(lambda: 'demur_stream_up{stream="payments"} 0' in get(f"{host.url}/metrics"))
        copied_to = pod["spec"]["initContainers"][0]["command"][-1]
        reference_file.save(payments_reference, Path(host.localise(copied_to)))
        eventually(lambda: get(f"{host.url}/readyz"))
        process.send_signal(signal.SIGTERM)
        assert process.wait(pod["spec"]["terminationGracePeriodSeconds"]) == 0


def test_the_committed_dashboard_is_the_generated_one():
    generated = subprocess.check_output([sys.executable, DEPLOY / "grafana/generate.py"], text=True)
    assert generated == (DEPLOY / "grafana/dashboards/demur.json").read_text()


def test_the_settings_page_is_in_step_with_the_command_line():
    generated = subprocess.check_output([sys.executable, ROOT / "docs/generate_settings.py"], text=True)
    assert "| `--abstain-cost` | replay" in generated
    assert generated == (ROOT / "docs/settings.md").read_text(), "run docs/generate_settings.py --write"
