"""Avro, Protobuf and JSON Schema messages, through confluent-kafka's deserialisers."""

import logging
import os
from typing import Any
from urllib.parse import unquote, urlsplit

import httpx2
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer
from confluent_kafka.schema_registry.error import OAuthTokenError, SchemaRegistryError
from confluent_kafka.schema_registry.json_schema import JSONDeserializer
from confluent_kafka.schema_registry.protobuf import ProtobufDeserializer
from confluent_kafka.serialization import SerializationError

from connectors.codecs import json_events
from connectors.codecs.encoding import Encoding
from connectors.codecs.protobuf import fields_of, message_class
from connectors.kafka.clients import credentials
from connectors.kafka.clients.client import KafkaTrouble
from connectors.kafka.clients.connection import TIMEOUT
from connectors.kafka.reading.codec import Parser
from connectors.logs import redact, secret
from monitor.errors import InputError
from monitor.limits import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

NO_SUCH_SCHEMA = 40403
LARGEST_ID = 2**31 - 1
_BAD_URL = "--registry-url is no valid URL. Give it as https://HOST:PORT."
"""Without the library's words, which may quote a password."""
_WRITERS_SCHEMA_ONLY: dict[str, Any] = {"subject.name.strategy": lambda *_: None}
"""Without a subject, the deserialisers ask only for the schema that a message names, and run no rules."""


class _Registry(SchemaRegistryClient):
    """Tells the message's faults from the registry's, since only the registry's stop the stream."""

    def get_schema(self, schema_id: int, *arguments: Any, **options: Any) -> Any:
        # A registry answers an id that overflows as it does a wrong URL.
        if schema_id > LARGEST_ID:
            raise SerializationError
        try:
            schema = super().get_schema(schema_id, *arguments, **options)
        except (ValueError, TypeError, KeyError, AttributeError):
            schema = None
        if schema is None or not schema.schema_str:
            raise KafkaTrouble("The Schema Registry's answer holds no schema. Check --registry-url.")
        return schema

    def get_schema_by_guid(self, *_: Any, **__: Any) -> Any:
        """A GUID belongs in a header. In a value it is junk, and many registries lack this route."""
        raise SerializationError


def registry_parser(encoding: Encoding) -> Parser:
    deserialise = _deserialiser(encoding)
    reported: set[type] = set()

    def parse(message: bytes | None) -> Any:
        if message is None or len(message) > MAX_MESSAGE_BYTES:
            return None
        try:
            return deserialise(message)
        except SchemaRegistryError as error:
            if error.error_code == NO_SUCH_SCHEMA:
                return None
            raise _refusal(error.http_status_code) from None
        except httpx2.HTTPError as error:
            raise KafkaTrouble(
                redact(f"Cannot reach the Schema Registry ({error}). Check --registry-url.")
            ) from None
        except httpx2.InvalidURL:
            raise InputError(_BAD_URL) from None
        except OAuthTokenError:
            raise KafkaTrouble(
                "Cannot get a token for the Schema Registry. Check its issuer and each --registry-property."
            ) from None
        except KafkaTrouble:
            raise
        except Exception as error:
            # Three libraries decode here, and each has many ways to say that bytes make no sense.
            if type(error) not in reported:
                reported.add(type(error))
                # Only the kind: the text may quote the message.
                log.warning("A message is not readable as %s (%s).", encoding.format, type(error).__name__)
            return None

    return parse


def _refusal(status: int) -> Exception:
    answer = f"The Schema Registry answered {status}."
    if status in (401, 403):
        return InputError(f"{answer} Check --registry-username and DEMUR_REGISTRY_PASSWORD.")
    return KafkaTrouble(f"{answer} Check --registry-url and the registry's health.")


def _deserialiser(encoding: Encoding) -> Any:
    if encoding.format == "avro":
        return AvroDeserializer(_client(encoding), conf=_WRITERS_SCHEMA_ONLY)
    if encoding.format == "json-schema":
        # The reference checks the fields that matter, and validating the rest would cost most of the time.
        unvalidated = _WRITERS_SCHEMA_ONLY | {"validate": False}
        return JSONDeserializer(None, None, _client(encoding), unvalidated, json_decode=json_events.parse)
    assert encoding.protobuf_descriptor
    kind = message_class(encoding.protobuf_descriptor, str(encoding.protobuf_message))
    read = ProtobufDeserializer(kind, _WRITERS_SCHEMA_ONLY)
    return lambda message: fields_of(read(message))


def _client(encoding: Encoding) -> SchemaRegistryClient:
    url = encoding.registry_url or ""
    try:
        secret(unquote(secret(urlsplit(url).password or "")))
    except ValueError:
        raise InputError(_BAD_URL) from None
    # The sidecar's loop does the retrying, and stays stoppable while it does.
    properties: dict[str, Any] = {"url": url, "timeout": TIMEOUT, "max.retries": 0}
    if encoding.registry_username:
        password = secret(os.environ.get("DEMUR_REGISTRY_PASSWORD", ""))
        properties["basic.auth.user.info"] = f"{encoding.registry_username}:{password}"
    passed = credentials.properties(encoding.registry_property, "--registry-property")
    try:
        return _Registry(properties | {k: int(v) if v.isdecimal() else v for k, v in passed.items()})
    except (ValueError, TypeError) as error:
        raise InputError(redact(f"The registry client refuses its settings: {error}")) from None
