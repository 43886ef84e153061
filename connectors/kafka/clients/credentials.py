"""Secrets, read from files and the environment when a client needs them and kept out of all text."""

import os
import string
import time

from connectors.kafka.clients.connection import Connection
from connectors.logs import secret
from monitor.errors import InputError

TOKEN_REFRESH = 60.0
"""Seconds after which a token is read again, so that a rotated file is soon in use."""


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
    except ImportError:
        raise InputError("AWS_MSK_IAM needs demur's msk extra: pip install '.[msk]'.") from None
    if "AWS_REGION" not in os.environ:
        raise InputError("AWS_MSK_IAM needs the cluster's region in AWS_REGION.")
    return secret(MSKAuthTokenProvider.generate_auth_token(os.environ["AWS_REGION"])[0])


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
            value = value.replace(f"${{{variable}}}", secret(text))
        found[name] = secret(value) if any(word in name for word in _SECRET_WORDS) else value
    return found


_SECRET_WORDS = ("password", "secret", "user.info", "key.pem", "jaas", "auth.token")
