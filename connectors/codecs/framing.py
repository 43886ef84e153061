"""The bytes that a registry's serialiser puts before a message."""

HEADER = 5
"""A zero byte and a schema id of four, in Confluent's framing."""
LARGEST_ID = 2**31 - 1


class Unreadable(Exception):
    """Says why a message cannot be read, in words for the operator that never quote it."""


def schema_id(message: bytes) -> int:
    if cause := foreign_framing(message):
        raise Unreadable(cause)
    if len(message) < HEADER or message[0] or (found := int.from_bytes(message[1:HEADER])) > LARGEST_ID:
        raise Unreadable(
            "A message does not start with a Schema Registry's id. Check --format, and that the producer "
            "puts the id in the value and not in a header."
        )
    return found


def foreign_framing(message: bytes) -> str | None:
    """Names a framing whose ids a registry with Confluent's interface cannot be asked for."""
    # A version, no compression or zlib, and a UUID.
    if message[:2] in (b"\3\0", b"\3\5") and len(message) >= 18:
        return (
            "Messages have AWS Glue's framing, which demur does not read. Write plain JSON, or use a "
            "serialiser and a registry with Confluent's interface."
        )
    # Registries count from 1, so this is the upper half of a longer id.
    if message[:HEADER] == bytes(HEADER) and any(message[HEADER : HEADER + 4]):
        return (
            "Messages have Apicurio's 8-byte schema ids, which demur does not read. In the producer, set "
            "apicurio.registry.as-confluent=true and apicurio.registry.use-id=contentId."
        )
    return None
