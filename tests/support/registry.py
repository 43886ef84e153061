"""Apicurio, a real Schema Registry with Confluent's interface: from Maven Central, in memory, on loopback."""

import subprocess
import tarfile
import urllib.request
from contextlib import contextmanager, suppress

from tests.support.broker import JAVA, cached, free_ports, wait_until

VERSION = "2.3.1.Final"


def fetch_registry():
    def fetch(folder):
        artifact = f"-Dartifact=io.apicurio:apicurio-registry-app:{VERSION}:tar.gz:all"
        copy = ["mvn", "-B", "-q", "dependency:copy", artifact, f"-DoutputDirectory={folder}"]
        subprocess.run(copy, check=True, cwd=folder.parent)
        (archive,) = folder.glob("*.tar.gz")
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")
        archive.unlink()

    (jar,) = cached(f"apicurio-{VERSION}", fetch).glob("*-runner.jar")
    return jar


@contextmanager
def apicurio(folder):
    """Gives the URL of its Confluent interface."""
    (port,) = free_ports(1)
    url, log_path = f"http://127.0.0.1:{port}/apis/ccompat/v6", folder / "registry.log"
    options = "-Dquarkus.http.host=127.0.0.1", f"-Dquarkus.http.port={port}"

    def answers():
        with suppress(OSError), urllib.request.urlopen(f"{url}/subjects", timeout=5):
            return True

    command = [*JAVA, *options, "-jar", fetch_registry()]
    with log_path.open("w") as log, subprocess.Popen(command, stdout=log, stderr=log, cwd=folder) as process:
        try:
            wait_until(answers, "the registry answers", log_path.read_text)
            yield url
        finally:
            process.kill()
