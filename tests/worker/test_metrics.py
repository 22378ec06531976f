import random

from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.parser import text_string_to_metric_families

from cdc_sieve.events.operations import Op
from cdc_sieve.kafka.longs import Longs
from cdc_sieve.sieve.decisions import Fate, Outcome
from cdc_sieve.worker.ages import BUCKETS_SECONDS
from cdc_sieve.worker.metrics import MAX_TABLES, Metrics
from cdc_sieve.worker.overview import RouteCounts, route_counts

KEPT = (("default", Fate.FORWARDED),)


def scraped(metrics, name, *labels):
    families = text_string_to_metric_families(metrics.exposition().decode())
    samples = (sample for family in families for sample in family.samples if sample.name == name)
    return {tuple(sample.labels[label] for label in labels): sample.value for sample in samples}


def test_an_event_counts_once_as_consumed_and_once_on_each_route():
    metrics = Metrics()
    fates = ("a", Fate.FORWARDED), ("b", Fate.WHERE), ("c", Fate.DEAD_LETTER)
    outcome = Outcome("t", Op.UPDATE, fates, key_only_deletes=1, fields_nulled=2)
    metrics.count_events({outcome: 3})
    metrics.count_events({outcome: 2})
    assert scraped(metrics, "sieve_events_consumed_total", "table", "op") == {("t", "u"): 5}
    assert scraped(metrics, "sieve_events_dropped_total", "route", "reason") == {("b", "where"): 5}
    assert scraped(metrics, "sieve_key_only_deletes_total", "table") == {("t",): 5}
    assert scraped(metrics, "sieve_fields_nulled_total", "table") == {("t",): 10}
    assert route_counts(metrics) == [
        RouteCounts("t", "a", kept={"update": 5}),
        RouteCounts("t", "b", dropped={"where": {"update": 5}}),
        RouteCounts("t", "c", failed={"dead-letter": 5}),
    ]


def test_failures_start_at_zero_so_that_the_first_is_an_increase():
    metrics = Metrics()
    metrics.count_events({Outcome("t", Op.CREATE, KEPT): 1})
    failed = scraped(metrics, "sieve_events_failed_total", "action")
    assert failed == {("dead-letter",): 0, ("skip",): 0}
    assert scraped(metrics, "sieve_restarts_total") == {(): 0}


def test_tables_past_the_cap_share_a_label_and_no_event_is_lost():
    metrics = Metrics()
    names = [*(f"t{number}" for number in range(MAX_TABLES + 50)), "t0", ""]
    metrics.count_events({Outcome(name, Op.CREATE, KEPT): 1 for name in names})
    consumed = scraped(metrics, "sieve_events_consumed_total", "table")
    assert (consumed["_other",], consumed["t0",], consumed["",]) == (50, 2, 1)
    assert len(consumed) == MAX_TABLES + 2


def test_a_table_name_stays_one_label():
    metrics = Metrics()
    name = 'a"} 1\nsieve_forged{b="\\ é'
    metrics.count_events({Outcome(name, Op.CREATE, KEPT): 1})
    assert scraped(metrics, "sieve_events_consumed_total", "table") == {(name,): 1}


def test_ages_in_bulk_equal_the_client_librarys_one_by_one():
    now, generator = 10**12, random.Random(1)
    ages = [int(10 ** generator.uniform(0, 9)) for _ in range(2000)] + [0, 5, 25, 1000, -40]
    registry = CollectorRegistry()
    oracle = Histogram("age", "", buckets=BUCKETS_SECONDS, registry=registry)
    for age in ages:
        oracle.observe(max(age, 0) / 1000)
    metrics = Metrics()
    for delivery in ([*ages[:700], now + 1], [], sorted(ages[700:])):
        timestamps = Longs()
        for age in delivery:
            timestamps.append(now - age)
        metrics.event_age.ages.observe(timestamps, now)

    buckets = scraped(metrics, "sieve_event_age_seconds_bucket", "le")
    assert len(buckets) == len(BUCKETS_SECONDS) + 1
    for (bound,), count in buckets.items():
        assert count == registry.get_sample_value("age_bucket", {"le": bound})
    total = scraped(metrics, "sieve_event_age_seconds_sum")[()]
    assert abs(total - registry.get_sample_value("age_sum")) < 0.001
