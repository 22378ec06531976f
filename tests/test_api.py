import pytest

from cdc_sieve.api import Filter, HaltError, Message, RulesError

DELETE = b'{"op":"d","before":{"id":1,"qty":0},"source":{"connector":"mysql","table":"t"}}'


def test_a_tombstone_shares_its_deletes_fate_in_its_own_partition_only():
    rules = Filter.from_yaml("defaults: {where: qty > 0}")
    assert rules.apply(Message("in", b"1", DELETE, partition=0)) == []
    assert rules.apply(Message("in", b"1", None, partition=1)) == [
        Message("filtered.in", b"1", None, partition=1)
    ]
    assert rules.apply(Message("in", b"1", None, partition=0)) == []


def test_a_dead_letter_is_among_the_outputs():
    rules = Filter.from_yaml("defaults: {dead-letter-topic: dead}")
    (letter,) = rules.apply(Message("in", None, b"oops", [("trace", b"7")], offset=12))
    assert letter.topic == "dead"
    assert {("trace", b"7"), ("__connect.errors.offset", b"12")} <= set(letter.headers)


def test_errors_are_raised():
    with pytest.raises(RulesError, match="did you mean"):
        Filter.from_yaml("defaults: {wher: a}")
    with pytest.raises(HaltError, match="not valid JSON"):
        Filter.from_yaml("defaults: {}").apply(Message("in", None, b"oops"))
