import os
import re

import pytest

from cdc_sieve.cli.main import main
from cdc_sieve.kafka.compression import MAX_BATCH_BYTES
from cdc_sieve.worker import trial
from tests.recorded import capture
from tests.servers.client import as_message
from tests.servers.ports import HOST, free_port

ORDERS = [as_message(at) for at in capture("postgres-plain") if at["topic"].endswith(".orders")]
CREATE = next(message for message in ORDERS if b'"op":"c"' in (message.value or b""))
DELETE = next(message for message in ORDERS if b'"op":"d"' in (message.value or b""))
TOMBSTONE = DELETE._replace(value=None)


@pytest.fixture
def check(kafka, prefix, tmp_path, monkeypatch, capsys):
    """Checks rules for a topic of these messages; gives the exit code and the squeezed output."""
    for name in [name for name in os.environ if name.startswith("SIEVE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("SIEVE_BROKERS", kafka.bootstrap)
    monkeypatch.setenv("SIEVE_GROUP_ID", prefix)

    def check(rules, messages=None):
        if messages is not None:
            kafka.create_topic(f"{prefix}.public.orders")
            kafka.produce(f"{prefix}.public.orders", messages)
        (tmp_path / "rules.yaml").write_text(f"topics: {prefix}.public.*\n{rules}")
        code = main(["check", str(tmp_path / "rules.yaml"), "--live"])
        printed = "".join(capsys.readouterr())
        return code, re.sub(" +", " ", printed).replace(prefix, "shop")

    return check


def test_it_gives_each_routes_shares_and_leaves_no_trace(check, kafka, prefix):
    rules = """
tables:
  public.orders:
    routes:
      all: {to: "all.{topic}", column.mask: {note: hash}}
      archive: {skipped.operations: d}
  public.oders: {skipped.operations: u}
"""
    code, output = check(rules, [CREATE] * 6 + [DELETE, TOMBSTONE])
    assert code == 0
    assert "\nshop.public.orders 1 8\n" in output
    assert "\nshop.public.orders all 8 100% 0% 0%\n" in output
    assert "\nshop.public.orders archive 8 75% 25% 0% skipped 2\n" in output
    assert "belongs to the table entry public.oders" in output
    assert "would create all.shop.public.orders, filtered.shop.public.orders" in output
    assert output.endswith("None of these records would halt.\n")
    assert [topic for topic in kafka.topics() if prefix in topic] == [f"{prefix}.public.orders"]
    assert kafka.committed(prefix) == {}


def test_it_goes_past_a_halt_and_quotes_no_record(check):
    broken = b"1", b"{ann@example.com"
    code, output = check("", [CREATE, broken, CREATE, broken, (b"1", b"\0\0\0\0\1avro"), CREATE])
    assert code == 1
    assert "shop.public.orders would halt at partition 0, offset 1, and at 1 more\n" in output
    assert "offset 4\n cause: the value is Avro or Protobuf" in output
    assert "default 3 100%" in output
    assert "example.com" not in output


def test_only_the_newest_records_are_tried_and_no_tombstone_without_its_delete(check, monkeypatch):
    monkeypatch.setattr(trial, "RECORDS_PER_PARTITION", 3)
    messages = [(b"1", b"{broken"), DELETE, TOMBSTONE, CREATE, CREATE]
    code, output = check("defaults: {skipped.operations: d}", messages)
    assert code == 0
    assert "default 2 100%" in output


def test_one_dropped_event_does_not_round_away(check):
    _, output = check("defaults: {skipped.operations: d}", [CREATE] * 999 + [DELETE])
    assert "default 1,000 99% 1% 0% skipped 1" in output


def test_rules_that_reach_no_topic_fail(check):
    code, output = check("")
    assert code == 1
    assert "warning: shop.public.* gives no topic" in output
    assert "The rules read none of the" in output


def test_a_cluster_that_is_down_is_reported_at_once(check, monkeypatch):
    address = f"{HOST}:{free_port()}"
    monkeypatch.setenv("SIEVE_BROKERS", address)
    code, output = check("")
    assert code == 1
    assert f"Cannot read the cluster in SIEVE_BROKERS: {address} cannot be reached" in output


def test_a_misspelt_setting_stops_it(check, monkeypatch):
    monkeypatch.setenv("SIEVE_BROKER", "a")
    code, output = check("")
    assert code == 2
    assert "did you mean SIEVE_BROKERS?" in output


def test_a_batch_that_the_service_could_not_read_fails(check, kafka, prefix):
    check("", [CREATE])
    huge = CREATE._replace(value=b"x" * (MAX_BATCH_BYTES + 1))
    settings = {"compression.type": "zstd", "message.max.bytes": 2 * MAX_BATCH_BYTES}
    kafka.produce(f"{prefix}.public.orders", [huge], settings)

    code, output = check("")
    assert code == 1
    assert "in partition 0, the record batch at offset 1 does not decompress within" in output
