"""Fails when aiokafka changes what `seams` overrides or reaches into."""

import ast
import asyncio
import inspect
import re

import pytest

from cdc_sieve.kafka import seams

OVERRIDES = {
    seams.Link: {
        "connect": "(self)",
        "connected": "(self)",
        "close": "(self, reason=None, exc=None)",
        "send": "(self, request, expect_response=True)",
    },
    seams.Client: {
        "close": "(self)",
        "send": "(self, node_id, request, *, group=<ConnectionGroup.DEFAULT: 0>)",
        "coordinator_lookup": "(self, coordinator_type, coordinator_key)",
        "_get_conn": "(self, node_id, *, group=<ConnectionGroup.DEFAULT: 0>, no_hint=False)",
        "_metadata_update": "(self, cluster_metadata, topics)",
    },
    seams.Coordinator: {
        "reset_generation": "(self)",
        "start_commit_offsets_refresh_task": "(self, assignment)",
        "_send_req": "(self, request)",
    },
}

# Set here for aiokafka's own code to read.
LENT = {
    seams.Link: {"_request_timeout", "_closed_fut", "_read_task", "_reader", "_writer"},
    seams.Client: {"_sync_task"},
    seams.Coordinator: set(),
}


def own_attributes(kind, context):
    nodes = ast.walk(ast.parse(inspect.getsource(kind)))
    return {
        node.attr
        for node in nodes
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, context)
        and getattr(node.value, "id", None) == "self"
    }


@pytest.mark.parametrize("ours", OVERRIDES)
def test_we_override_exactly_what_we_mean_to(ours):
    theirs = ours.__base__
    shared = {name for name in vars(ours) if hasattr(theirs, name) and not name.startswith("__")}
    signatures = {name: str(inspect.signature(getattr(theirs, name))) for name in shared}
    assert signatures == OVERRIDES[ours]


@pytest.mark.parametrize("ours", OVERRIDES)
def test_the_attributes_that_we_borrow_exist_and_our_own_do_not_collide(ours):
    bases = ours.__mro__[1:-1]
    theirs = {name for base in bases for name in (*vars(base), *own_attributes(base, ast.Store))}
    stored = own_attributes(ours, ast.Store)

    assert own_attributes(ours, ast.Load) - stored - vars(ours).keys() <= theirs
    assert stored & theirs == LENT[ours]


def test_every_group_request_goes_through_the_method_that_renews_the_lease():
    source = inspect.getsource(inspect.getmodule(seams.Coordinator.__base__))
    assert len(re.findall(r"_client\.send\(", source)) == 1
    assert "_client.send(" in inspect.getsource(seams.Coordinator.__base__._send_req)


def test_a_port_that_is_not_kafka_is_an_error_that_quotes_nothing():
    async def answer(_, writer):
        writer.write(b"HTTP/1.1 400 a-row-value\r\n\r\n")
        writer.close()

    async def connect():
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            await seams.Link(*server.sockets[0].getsockname()).connect()

    with pytest.raises(seams.KafkaError) as raised:
        asyncio.run(connect())
    assert str(raised.value.__cause__) == "the answer is not Kafka's protocol"
