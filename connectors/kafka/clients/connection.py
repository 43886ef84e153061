"""Where the cluster is and how to log in, said once for both clients."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from monitor.errors import InputError

TIMEOUT = 15.0
"""Seconds that any one call to the cluster may take. Longer than a leader election."""
CONNECT_TRIES = (1.0, 4.0, 10.0)
"""TIMEOUT in parts. Both libraries retry a refused login in silence, so look between tries."""

ClientName = Literal["kafka-python", "confluent"]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]


@dataclass(frozen=True, kw_only=True)
class Connection:
    """A cluster's address, the client library and the login."""

    bootstrap_servers: str
    """HOST:PORT of a broker, or several with commas between."""
    client: ClientName = "kafka-python"
    """The Kafka library. confluent takes a fraction of the CPU."""
    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    """How the brokers' listener is secured."""
    ssl_ca_file: Path | None = None
    """The PEM certificates to trust, in place of the system's."""
    ssl_cert_file: Path | None = None
    """This client's PEM certificate, for mutual TLS."""
    ssl_key_file: Path | None = None
    """Its key, if that is not in the same file. The key's password, if any, is DEMUR_SSL_KEY_PASSWORD."""
    sasl_mechanism: Mechanism | None = None
    """How to log in. AWS_MSK_IAM needs the msk extra and AWS_REGION."""
    sasl_username: str | None = None
    """For PLAIN and SCRAM."""
    sasl_password_file: Path | None = None
    """A file with the password or OAUTHBEARER token. Without it, DEMUR_SASL_PASSWORD is used."""
    kafka_property: tuple[str, ...] = field(default=(), repr=False)
    """NAME=VALUE for the client library itself. ${VARIABLE} in a value is replaced. May be repeated."""

    def __post_init__(self) -> None:
        if self.security_protocol.startswith("SASL") != (self.sasl_mechanism is not None):
            raise InputError(
                "--sasl-mechanism and --security-protocol SASL_SSL or SASL_PLAINTEXT go together."
            )
        if (self.ssl_ca_file or self.ssl_cert_file) and not self.security_protocol.endswith("SSL"):
            raise InputError(
                "A certificate is given but TLS is off. Add --security-protocol SSL or SASL_SSL."
            )
        if self.uses_password and not self.sasl_username:
            raise InputError(f"{self.sasl_mechanism} needs --sasl-username.")

    @property
    def uses_token(self) -> bool:
        return self.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")

    @property
    def uses_password(self) -> bool:
        return self.sasl_mechanism is not None and not self.uses_token
