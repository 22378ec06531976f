import pytest

from cdc_sieve.kafka.configs import CLEANUP, MIN_IN_SYNC, Config
from cdc_sieve.kafka.inheriting import BROKERS_CHOICE, Need, layouts

OWN, SHARED, LOG = Need("in", False), Need("in", False, True), Need("in", True, True)
FOR_EVER = {"retention.ms": "-1", "retention.bytes": "-1"}


def config(overrides, defaults=None):
    defaults = {CLEANUP: "delete", MIN_IN_SYNC: "1"} | (defaults or {})
    return Config(defaults | overrides, overrides, defaults)


def replication(*arguments):
    return [(each.replicas, each.settings.get(MIN_IN_SYNC)) for each in layouts(OWN, *arguments)]


@pytest.mark.parametrize(
    ("need", "model", "settings"),
    [
        (OWN, config({CLEANUP: "compact"}), {CLEANUP: "compact"}),
        (LOG, config({CLEANUP: "compact"}), {CLEANUP: "delete"}),
        (SHARED, config({CLEANUP: "compact"}), {CLEANUP: "delete", **FOR_EVER}),
        (SHARED, config({}, {CLEANUP: "compact"}), {CLEANUP: "delete", **FOR_EVER}),
        (
            SHARED,
            config({CLEANUP: "compact,delete", "retention.ms": "5"}),
            {CLEANUP: "delete", "retention.ms": "5"},
        ),
    ],
)
def test_only_an_output_of_its_own_is_compacted(need, model, settings):
    assert layouts(need, model, 1, 1, 1) == [(BROKERS_CHOICE, settings)]


@pytest.mark.parametrize(
    ("replicas", "default", "chosen"),
    [(3, 1, 3), (1, 1, BROKERS_CHOICE), (2, 3, BROKERS_CHOICE), (0, 1, BROKERS_CHOICE)],
)
def test_it_has_no_fewer_replicas_than_its_input_or_the_default(replicas, default, chosen):
    assert replication(config({}), replicas, default, 5)[0] == (chosen, None)


def test_it_needs_no_fewer_in_sync_than_its_input_or_the_default_and_no_more_than_it_has():
    assert replication(config({MIN_IN_SYNC: "1"}, {MIN_IN_SYNC: "2"}), 3, 1, 3)[0] == (3, "2")
    assert replication(config({MIN_IN_SYNC: "5"}), 3, 1, 3)[0] == (3, "3")


def test_if_the_cluster_refuses_it_asks_for_less():
    assert replication(config({MIN_IN_SYNC: "3"}), 3, 1, 2) == [
        (3, "3"),
        (3, None),
        (2, "2"),
        (BROKERS_CHOICE, None),
    ]
