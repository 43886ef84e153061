"""Secrets, read from files and the environment when a client needs them and kept out of all text."""

import os
import re
import string
import time

from connectors.kafka.clients.client import KafkaTrouble
from connectors.kafka.clients.connection import Connection
from connectors.logs import redact, secret
from monitor.errors import InputError

TOKEN_REFRESH = 60.0
"""Seconds after which a token is read again, so that a rotated file is soon in use."""
_NAMES_A_SECRET = re.compile(
    r"pass|pwd|secret|credential(?!s.source)|user.info|jaas|proxy|bearer.config|(token|key|key.pem)$",
    re.IGNORECASE,
)
"""In a property's name or a variable's. Masking any other value would garble the logs, as 5 or true would."""


def password(connection: Connection) -> str:
    file = connection.sasl_password_file
    try:
        text = file.read_text("utf-8").rstrip("\r\n") if file else os.environ.get("DEMUR_SASL_PASSWORD")
    except UnicodeDecodeError:
        # Without Python's words, which quote a byte of the secret.
        raise InputError(f"--sasl-password-file {file} is not UTF-8 text. Save it as UTF-8.") from None
    if not text:
        raise InputError(f"{connection.sasl_mechanism} needs --sasl-password-file or DEMUR_SASL_PASSWORD.")
    return secret(text)


def key_password() -> str | None:
    return secret(os.environ.get("DEMUR_SSL_KEY_PASSWORD", "")) or None


def token(connection: Connection) -> tuple[str, float]:
    """An OAUTHBEARER token, and the time at which to ask for another."""
    text = _msk_token() if connection.sasl_mechanism == "AWS_MSK_IAM" else password(connection)
    return text, time.time() + TOKEN_REFRESH


def _msk_token() -> str:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider
        from botocore import exceptions as aws  # type: ignore[import-untyped]
    except ImportError:
        raise InputError("AWS_MSK_IAM needs demur's msk extra: pip install '.[msk]'.") from None
    if "AWS_REGION" not in os.environ:
        raise InputError("AWS_MSK_IAM needs the cluster's region in AWS_REGION.")
    try:
        return secret(MSKAuthTokenProvider.generate_auth_token(os.environ["AWS_REGION"])[0])
    except (AttributeError, aws.NoCredentialsError):
        # The signer takes the None of an empty chain for credentials.
        raise InputError(
            "AWS_MSK_IAM found no AWS credentials. Give the pod or instance a role, or set AWS_PROFILE, or "
            "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        ) from None
    except (aws.HTTPClientError, aws.ConnectionError, aws.CredentialRetrievalError) as error:
        raise KafkaTrouble(redact(f"AWS_MSK_IAM cannot fetch its AWS credentials: {error}")) from None
    except (aws.BotoCoreError, aws.ClientError, OSError) as error:
        raise InputError(redact(f"AWS_MSK_IAM cannot use its AWS credentials: {error}")) from None


def properties(pairs: tuple[str, ...], flag: str) -> dict[str, str]:
    """NAME=VALUE pairs with each ${VARIABLE} replaced. An error never repeats a value."""
    found = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"Each {flag} must be NAME=VALUE.")
        template = string.Template(value)
        variables = {key: os.environ.get(key) for key in template.get_identifiers() if f"${{{key}}}" in value}
        for variable, text in variables.items():
            if text is None:
                raise InputError(f"{flag} {name} needs the variable {variable}, which is not set.")
            is_secret = _NAMES_A_SECRET.search(name) or _NAMES_A_SECRET.search(variable)
            value = value.replace(f"${{{variable}}}", secret(text) if is_secret else text)
        found[name] = secret(value) if _NAMES_A_SECRET.search(name) else value
    return found
