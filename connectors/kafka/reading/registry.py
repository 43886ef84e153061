"""Schemas from a Schema Registry. A message's fault is `Unreadable`; only the registry's stop the stream."""

import math
import os
import time
from collections import deque
from collections.abc import Callable
from email.utils import parsedate_to_datetime
from functools import partial
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.error import OAuthTokenError, SchemaRegistryError

from connectors.codecs.encoding import Encoding
from connectors.codecs.framing import Unreadable
from connectors.kafka.clients import credentials
from connectors.kafka.clients.client import KafkaTrouble
from connectors.kafka.clients.connection import TIMEOUT
from connectors.logs import redact, secret
from monitor.errors import InputError

NOT_FOUND = (40401, 40402, 40403)
"""The registry's codes for a subject, a version and a schema. A bare 404 is a wrong URL."""
TOO_MANY_REQUESTS = 429
SHORTEST_PAUSE = 1.0
MANY_MISSES = 64
"""Within FLOOD_SECONDS. Each costs two requests, and a registry may allow only 75 a second."""
FLOOD_SECONDS = 60.0


class Registry:
    """The schemas of one topic's values."""

    def __init__(self, encoding: Encoding, topic: str | None) -> None:
        self._client, self._subject = _client(encoding), topic and f"{topic}-value"
        self._quiet_until = 0.0
        self._found: set[int] = set()
        self._misses: deque[float] = deque(maxlen=MANY_MISSES)
        self._ids_by_version: dict[int, int] = {}
        self._listed_at = self._read_at = self._unlisted_until = -math.inf
        # The library neither honours Retry-After nor shows an answer's headers.
        self._client._rest_client.session.event_hooks["response"].append(self._note_retry_after)

    def expect_new_schemas(self) -> None:
        """Call when more messages have been read: their schemas may be newer than any answer so far."""
        self._read_at = time.monotonic()

    def schema(self, schema_id: int, kind: str) -> Any:
        """`kind` is the registry's name for the format."""
        found = None
        # The subject finds a schema outside the default context. A producer may name its subjects otherwise.
        for subject in () if self._is_ruled_out(schema_id) else dict.fromkeys((self._subject, None)):
            found = found or self._ask(
                self._client.get_schema, schema_id, subject, may_be_refused=bool(subject)
            )
        if found is None:
            self._misses.append(time.monotonic())
            raise Unreadable(f"The Schema Registry has no schema {schema_id}. Check --registry-url.")
        self._found.add(schema_id)
        if (found.schema_type or "AVRO") != kind:
            raise Unreadable(f"Schema {schema_id} is of type {found.schema_type or 'AVRO'}. Check --format.")
        return found

    def referenced(self, schema: Any) -> list[str]:
        """The text of each schema that it refers to, once, and after those that this one refers to."""
        texts = []
        for reference in schema.references or ():
            place = reference.subject, reference.version
            if (found := self._ask(lambda *at: self._client.get_version(*at, True).schema, *place)) is None:
                raise Unreadable("The Schema Registry has no subject {} of version {}.".format(*place))
            texts += [*self.referenced(found), found.schema_str]
        return list(dict.fromkeys(texts))

    def _is_ruled_out(self, schema_id: int) -> bool:
        """While many ids are missing, one list of the subject's versions answers for all of a turn's.

        Only if it has every schema that was found so far: otherwise producers use other subjects.
        """
        now = time.monotonic()
        is_flooded = len(self._misses) == MANY_MISSES and now - self._misses[0] < FLOOD_SECONDS
        if not (is_flooded and self._subject) or now < self._unlisted_until:
            return False
        if self._listed_at <= self._read_at:
            if not (self._list_versions(self._subject) and self._found <= {*self._ids_by_version.values()}):
                self._ids_by_version, self._unlisted_until = {}, now + FLOOD_SECONDS
                return False
            self._listed_at = now
        return schema_id not in self._ids_by_version.values()

    def _list_versions(self, subject: str) -> bool:
        """Whether the registry lists them. Deleted ones count, since messages may still use them."""
        path = f"subjects/{quote(subject)}/versions"
        get = partial(self._answer, self._client._rest_client.get)
        try:
            for version in (versions := get(path, {"deleted": "true"})):
                if version not in self._ids_by_version:
                    self._ids_by_version[version] = int(get(f"{path}/{version:d}", {"deleted": "true"})["id"])
        except Exception:
            # Asking for each id says what is wrong, if more is than that this registry keeps no list.
            return False
        return bool(versions)

    def _ask(self, get: Callable[..., Any], *arguments: Any, may_be_refused: bool = False) -> Any:
        """None if there is no such schema."""
        try:
            schema = self._answer(get, *arguments)
        except SchemaRegistryError as error:
            if error.error_code in NOT_FOUND or (may_be_refused and error.http_status_code == 403):
                return None
            raise _refusal(error.http_status_code) from None
        except OAuthTokenError:
            raise KafkaTrouble(
                "Cannot get a token for the Schema Registry. Check its issuer and each --registry-property."
            ) from None
        except (ValueError, TypeError, KeyError, AttributeError):
            schema = None
        except KafkaTrouble:
            raise
        except Exception as error:
            # Which HTTP library raises depends on the version of confluent-kafka.
            raise KafkaTrouble(
                redact(f"Cannot reach the Schema Registry ({error}). Check --registry-url.")
            ) from None
        if schema is None or not schema.schema_str:
            raise KafkaTrouble("The Schema Registry's answer holds no schema. Check --registry-url.")
        return schema

    def _answer(self, get: Callable[..., Any], *arguments: Any) -> Any:
        """Waits out a rate limit for as long as any call may take."""
        deadline = time.monotonic() + TIMEOUT
        while self._quiet_until < deadline:
            time.sleep(max(self._quiet_until - time.monotonic(), 0))
            try:
                return get(*arguments)
            except SchemaRegistryError as error:
                if error.http_status_code != TOO_MANY_REQUESTS:
                    raise
        seconds = self._quiet_until - time.monotonic()
        raise KafkaTrouble(f"The Schema Registry asks to be left alone for another {seconds:.0f} s.")

    def _note_retry_after(self, response: Any) -> None:
        if response.status_code == TOO_MANY_REQUESTS or "Retry-After" in response.headers:
            seconds = _seconds_of(response.headers.get("Retry-After", ""))
            self._quiet_until = time.monotonic() + max(seconds, SHORTEST_PAUSE)


def _seconds_of(retry_after: str) -> float:
    """The header holds seconds or a date."""
    try:
        return float(parsedate_to_datetime(retry_after).timestamp() - time.time())
    except ValueError:
        return int(retry_after) if retry_after.isdecimal() else 0


def _refusal(status: int) -> Exception:
    answer = f"The Schema Registry answered {status}."
    if status in (401, 403):
        return InputError(f"{answer} Check --registry-username and DEMUR_REGISTRY_PASSWORD.")
    return KafkaTrouble(f"{answer} Check --registry-url and the registry's health.")


def _client(encoding: Encoding) -> Any:
    url = encoding.registry_url or ""
    try:
        for parts in map(urlsplit, url.split(",")):
            secret(unquote(secret(parts.password or "")))
            _ = parts.port
    except ValueError:
        # Without the library's words, which may quote a password.
        raise InputError("--registry-url is no valid URL. Give it as https://HOST:PORT.") from None
    # The sidecar's loop does the retrying, and stays stoppable while it does.
    properties: dict[str, Any] = {"url": url, "timeout": TIMEOUT, "max.retries": 0}
    if encoding.registry_username:
        password = secret(os.environ.get("DEMUR_REGISTRY_PASSWORD", ""))
        properties["basic.auth.user.info"] = f"{encoding.registry_username}:{password}"
    passed = credentials.properties(encoding.registry_property, "--registry-property")
    try:
        return SchemaRegistryClient(
            properties | {k: int(v) if v.isdecimal() else v for k, v in passed.items()}
        )
    except (ValueError, TypeError, OSError) as error:
        raise InputError(redact(f"The registry client refuses its settings: {error}")) from None
