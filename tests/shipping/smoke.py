"""The one job that every way of installing the service is given."""

import json


def rules(prefix):
    """A `where`, so that the grammar and the compiled expressions must have been shipped."""
    return f"""
topics:
  {prefix}.public.orders:
tables:
  public.orders:
    skipped.operations: u,d
    where: id > 3
"""


def kept(loaded):
    def is_kept(message):
        event = json.loads(message.value)["payload"] if message.value else {"op": "tombstone"}
        changes_key = "__debezium.oldkey" in dict(message.headers)
        return event["op"] in ("r", "c") and not changes_key and event["after"]["id"] > 3

    messages = [message for message in loaded if is_kept(message)]
    assert 0 < len(messages) < len(loaded)
    return messages


def assert_filters(service, kafka, prefix, producer_settings=None):
    topic = f"{prefix}.public.orders"
    loaded = kafka.load_capture("postgres-schema", prefix, producer_settings)[topic]

    service.wait_until_caught_up(kafka, topic)

    expected = [message.content for message in kept(loaded)]
    assert [message.content for message in kafka.read(f"filtered.{topic}")] == expected
    assert service.get("/").status == 200
