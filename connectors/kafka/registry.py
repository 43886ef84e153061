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
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pb2, json_format, message_factory
from google.protobuf.message import DecodeError

from connectors.kafka import credentials
from connectors.kafka.client import KafkaTrouble
from connectors.kafka.codec import Parser
from connectors.kafka.connection import TIMEOUT
from connectors.kafka.encoding import Encoding
from connectors.logs import redact, secret
from monitor.errors import InputError
from monitor.limits import MAX_MESSAGE_BYTES

log = logging.getLogger(__name__)

NO_SUCH_SCHEMA = 40403
_BAD_URL = "--registry-url is no valid URL. Give it as https://HOST:PORT."
"""Without the library's words, which may quote a password."""
_WRITERS_SCHEMA_ONLY: dict[str, Any] = {"subject.name.strategy": lambda *_: None}
"""Without a subject, the deserialisers ask only for the schema that a message names, and run no rules."""


class _Registry(SchemaRegistryClient):
    def get_schema(self, *arguments: Any, **options: Any) -> Any:
        """An answer that makes no sense, such as a proxy's page, is not the message's fault."""
        try:
            schema = super().get_schema(*arguments, **options)
        except (ValueError, TypeError, KeyError, AttributeError):
            schema = None
        if schema is None or not schema.schema_str:
            raise KafkaTrouble("The Schema Registry's answer holds no schema. Check --registry-url.")
        return schema


def registry_parser(encoding: Encoding, topic: str) -> Parser:
    context = SerializationContext(topic, MessageField.VALUE)
    deserialise = _deserialiser(encoding)
    reported: set[type] = set()

    def parse(message: bytes | None) -> Any:
        if message is None or len(message) > MAX_MESSAGE_BYTES:
            return None
        try:
            return deserialise(message, context)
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
        return JSONDeserializer(None, schema_registry_client=_client(encoding), conf=unvalidated)
    read = ProtobufDeserializer(_message_class(encoding), _WRITERS_SCHEMA_ONLY)
    # proto3 leaves zeros off the wire, and they must not look missing.
    return lambda message, context: json_format.MessageToDict(
        read(message, context), preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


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


def _message_class(encoding: Encoding) -> Any:
    path, name = encoding.protobuf_descriptor, encoding.protobuf_message
    assert path
    try:
        classes = message_factory.GetMessages(
            descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file
        )
    except (DecodeError, TypeError):
        raise InputError(
            f"{path} is no complete descriptor set. Use protoc --include_imports --descriptor_set_out."
        ) from None
    if name not in classes:
        raise InputError(f"{path} has no message {name}. It has: {', '.join(sorted(classes))}.")
    return classes[name]
