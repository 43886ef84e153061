"""A numeric table as Schema Registry messages, with the flags that make `demur run` read them."""

import io
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import fastavro
from google.protobuf import descriptor_pb2, message_factory

from benchmarks.speed import workloads

FRAME = b"\0" + (1).to_bytes(4)
NOT_FOUND = {"error_code": 404, "message": "Not found"}


@contextmanager
def _registry(kind, schema):
    """A stand-in with one schema. A reader asks once, so its speed does not count."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            found = self.path.startswith("/schemas/ids/")
            body = {"schemaType": kind, "schema": json.dumps(schema)} if found else NOT_FOUND
            self.send_response(200 if found else 404)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"--registry-url=http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def avro(table, _folder):
    schema = {
        "type": "record",
        "name": "Event",
        "fields": [{"name": name, "type": "double"} for name in table],
    }
    parsed, messages = fastavro.parse_schema(schema), []
    for row in workloads.rows_of(table):
        fastavro.schemaless_writer(body := io.BytesIO(), parsed, row)
        messages.append(FRAME + body.getvalue())
    with _registry("AVRO", schema) as url:
        yield messages, ["--format=avro", url]


@contextmanager
def json_schema(table, _folder):
    with _registry(
        "JSON", {"type": "object", "properties": {name: {"type": "number"} for name in table}}
    ) as url:
        yield [FRAME + message for message in workloads.messages(table)], ["--format=json-schema", url]


@contextmanager
def protobuf(table, folder):
    fields = [{"name": name, "number": at, "type": "TYPE_DOUBLE"} for at, name in enumerate(table, 1)]
    file = {"name": "event.proto", "syntax": "proto3", "message_type": [{"name": "Event", "field": fields}]}
    files, path = descriptor_pb2.FileDescriptorSet(file=[file]), folder / "event.desc"
    path.write_bytes(files.SerializeToString())
    event = message_factory.GetMessages(files.file)["Event"]
    messages = [FRAME + b"\0" + event(**row).SerializeToString() for row in workloads.rows_of(table)]
    yield messages, ["--format=protobuf", f"--protobuf-descriptor={path}", "--protobuf-message=Event"]


FORMATS = {"Avro": avro, "Protobuf": protobuf, "JSON Schema": json_schema}
