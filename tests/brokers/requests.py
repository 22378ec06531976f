"""Reads requests, and changes their answers, as they pass the proxy."""

from io import BytesIO

from aiokafka.protocol.api import Response
from aiokafka.protocol.types import Array, Schema

from cdc_sieve.kafka.protocol import NEEDED
from tests.servers.proxy import answer_to, key_and_version

KEYS = {name: key for key, (name, _) in NEEDED.items()} | {
    "DescribeGroups": 15,
    "ApiVersions": 18,
    "CreateTopics": 19,
    "OffsetForLeaderEpoch": 23,
    "DescribeConfigs": 32,
}


def client_id_of(request):
    return request[14 : 14 + int.from_bytes(request[12:14])].decode()


def with_error(request, answer, code):
    """The answer with this code in every field for one, or as it was if the code is 0."""
    if not code:
        return answer
    schema = next(
        kind.SCHEMA
        for kind in Response.__subclasses__()
        if key_and_version(request) == (kind.API_KEY, kind.API_VERSION)
    )
    fields = schema.decode(BytesIO(answer[8:]))
    return answer_to(request, schema.encode(_filled(schema, fields, code)))


def _filled(kind, value, code):
    if isinstance(kind, Array):
        return value and [_filled(kind.array_of, each, code) for each in value]
    if isinstance(kind, Schema):
        return [
            code if name == "error_code" else _filled(field, each, code)
            for name, field, each in zip(kind.names, kind.fields, value, strict=True)
        ]
    return value
