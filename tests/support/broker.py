"""Apache Kafka without Docker: jars from Maven Central, one KRaft node on loopback."""

import hashlib
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path

import trustme
from confluent_kafka import TopicPartition
from confluent_kafka.admin import (
    AclBinding,
    AclBindingFilter,
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewPartitions,
    NewTopic,
)
from cryptography.hazmat.primitives import serialization

POM = Path(__file__).with_name("pom.xml")
USER, PASSWORD = "gate", "tangerine-4-walrus"
LISTENERS = {"OPEN": "PLAINTEXT", "TLS": "SSL", "MUTUAL": "SSL", "SASL": "SASL_SSL", "CONTROL": "PLAINTEXT"}
# The optimising compiler would take more CPU than it saves in a short life.
JAVA = ["java", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dlog4j2.level=WARN"]
PATIENCE = 60
# Each process has its own stretch, so that two runs on one machine do not meet.
_PORTS = itertools.count(10_000 + os.getpid() % 200 * 100)


def why_unavailable():
    missing = [program for program in ("java", "mvn") if not shutil.which(program)]
    return f"Apache Kafka needs Java 17 and Maven; not found: {', '.join(missing)}" if missing else None


def cached(name, fetch):
    """A folder that `fetch` fills once for all runs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "demur"
    if not (cache / name).exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as partial:
            fetch(Path(partial, name))
            Path(partial, name).rename(cache / name)
    return cache / name


def fetch_jars():
    copy = ["mvn", "-B", "-q", "-f", POM, "dependency:copy-dependencies"]
    return cached(
        f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}",
        lambda folder: subprocess.run([*copy, f"-DoutputDirectory={folder}"], check=True),
    )


def free_ports(count):
    """Below the range that the system hands out, or another socket could take one before its server does."""
    found = []
    while len(found) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", port := next(_PORTS))):
            found.append(port)
    return found


def wait_until(condition, what, explain=str):
    began = time.monotonic()
    while not (result := condition()):
        waited = time.monotonic() - began
        assert waited < PATIENCE, f"timed out waiting until {what}\n{explain()}"
        # Ever less often, since asking takes CPU from what is waited for.
        time.sleep(min(0.05 + waited / 5, 0.5))
    return result


class Broker:
    """What tests need of any broker."""

    copies = 1

    def __init__(self, address):
        self.address = address
        self.admin = AdminClient(
            {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 200}
        )

    def topic(self, partitions=4, name=None, **config):
        """A new topic's name. The embedded broker always gives it four partitions."""
        name = name or f"topic-{uuid.uuid4().hex[:8]}"
        self._create(
            NewTopic(
                name, partitions, self.copies, config={k.replace("_", "."): str(v) for k, v in config.items()}
            )
        )
        while self.admin.list_topics(name, timeout=30).topics[name].error:
            pass
        return name

    def _create(self, topic):
        """Asking the embedded broker about a topic creates it."""

    def properties_for(self, client):
        """kafka-python cannot work out the embedded broker's version."""
        return ["api_version=2.3"] if client == "kafka-python" else []


class ApacheKafka(Broker):
    """Use in a `with` block. Clients of `address` may do anything; the other listeners' user needs ACLs."""

    def __init__(self, folder, **changes):
        self.folder, self._changes = Path(folder), changes
        ports = free_ports(len(LISTENERS))
        self.listeners = {name: f"127.0.0.1:{port}" for name, port in zip(LISTENERS, ports, strict=True)}
        self._java = [*JAVA, "-cp", f"{fetch_jars()}/*"]
        self._config = self.folder / "server.properties"
        super().__init__(self.listeners["OPEN"])

    def __enter__(self):
        self.format("--standalone", **self._changes)
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def format(self, *flags, **changes):
        self._issue_certificates()
        properties = {
            key: value for key, value in (self._properties() | changes).items() if value is not None
        }
        self._config.write_text("".join(f"{key}={value}\n" for key, value in properties.items()))
        scram = [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
        storage = ["kafka.tools.StorageTool", "format", "-t", "demur-test-cluster-0Aw", *flags, *scram]
        subprocess.run([*self._java, *storage, "-c", self._config], check=True, stdout=subprocess.DEVNULL)

    def launch(self):
        with (self.folder / "broker.log").open("a") as log:
            self._process = subprocess.Popen(
                [*self._java, "kafka.Kafka", self._config], stdout=log, stderr=log
            )

    def start(self):
        self.launch()
        try:
            self.admin.list_topics(timeout=120)
        except BaseException:
            self.kill()
            print((self.folder / "broker.log").read_text())
            raise

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _create(self, topic):
        self.admin.create_topics([topic])[topic.topic].result(60)

    def properties_for(self, client):
        return []

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result(PATIENCE)
        # Here and below: the controller confirms a change before the broker has applied it.
        wait_until(
            lambda: len(self.admin.list_topics(topic, PATIENCE).topics[topic].partitions) == partitions,
            "the broker has the new partitions",
        )

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result(PATIENCE)
        wait_until(lambda: topic not in self.admin.list_topics(timeout=PATIENCE).topics, "the topic is gone")

    def trim(self, topic, beginnings):
        """As retention does. `beginnings` has an offset for each partition."""
        places = [TopicPartition(topic, partition, offset) for partition, offset in beginnings.items()]
        for trimmed in self.admin.delete_records(places).values():
            trimmed.result(PATIENCE)

    def configure(self, topic, name, value):
        entry = ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
        change = ConfigResource("topic", topic, incremental_configs=[entry])
        self.admin.incremental_alter_configs([change])[change].result(PATIENCE)
        wait_until(
            lambda: self.admin.describe_configs([change])[change].result(PATIENCE)[name].value == str(value),
            "the broker has the new setting",
        )

    def grant(self, *rights):
        """Each right is (operation, kind of resource, name, LITERAL or PREFIXED)."""
        bindings = [
            AclBinding(kind, name, pattern, f"User:{USER}", "*", operation, "ALLOW")
            for operation, kind, name, pattern in rights
        ]
        for created in self.admin.create_acls(bindings).values():
            created.result(PATIENCE)
        every = AclBindingFilter("ANY", None, "ANY", None, None, "ANY", "ANY")
        wait_until(
            lambda: set(bindings) <= set(self.admin.describe_acls(every).result(PATIENCE)),
            "the broker has the new rights",
        )

    def _issue_certificates(self):
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "ca.pem")
        for holder, name in (("broker", "broker"), ("client", USER)):
            issued = authority.issue_cert("127.0.0.1", common_name=name)
            # Java reads a PEM key only as PKCS #8.
            key = serialization.load_pem_private_key(issued.private_key_pem.bytes(), None).private_bytes(
                serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            )
            (self.folder / f"{holder}.pem").write_bytes(key + issued.cert_chain_pems[0].bytes())

    def _properties(self):
        login = "org.apache.kafka.common.security.{}LoginModule required {};".format
        return {
            "node.id": 1,
            "process.roles": "broker,controller",
            "log.dirs": self.folder / "data",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.listeners.items()),
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in LISTENERS.items()),
            "inter.broker.listener.name": "OPEN",
            "controller.listener.names": "CONTROL",
            "controller.quorum.bootstrap.servers": self.listeners["CONTROL"],
            "auto.create.topics.enable": "false",
            "log.retention.ms": -1,
            "num.network.threads": 1,
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.abort.timed.out.transaction.cleanup.interval.ms": 500,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "broker.pem",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.folder / "ca.pem",
            "ssl.principal.mapping.rules": "RULE:^.*CN=([a-z]+).*$/$1/",
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
            "listener.name.sasl.plain.sasl.jaas.config": login("plain.Plain", f'user_{USER}="{PASSWORD}"'),
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": login("scram.Scram", ""),
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": login("scram.Scram", ""),
            "listener.name.sasl.oauthbearer.sasl.jaas.config": login(
                "oauthbearer.OAuthBearer", 'unsecuredLoginStringClaim_sub="broker"'
            ),
        }
