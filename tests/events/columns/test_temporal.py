import random
import re
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.events.columns import temporal
from cdc_sieve.events.columns.values import INFINITY, NS_PER_DAY, NS_PER_SECOND
from cdc_sieve.events.errors import FieldError

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@seeded
@given(st.datetimes(timezones=st.just(UTC)))
def test_timestamps_agree_with_the_standard_library(moment):
    nanos = (moment - EPOCH) // timedelta(microseconds=1) * 1000
    assert temporal.parse_timestamp(moment.isoformat()) == nanos
    assert datetime.fromisoformat(temporal.timestamp_text(nanos, "T", "Z")) == moment


@seeded
@given(st.datetimes(timezones=st.just(UTC)), st.text("019", max_size=9))
def test_a_fraction_loses_only_its_trailing_zeros(moment, fraction):
    second = moment.isoformat()[:19]
    written = temporal.timestamp_text(temporal.parse_timestamp(f"{second}.{fraction}Z"), "T")
    assert written == f"{second}.{fraction.rstrip('0')}".rstrip(".")


@pytest.mark.parametrize(
    ("text", "days"),
    [
        ("0000-12-31", -719_163),
        ("0000-02-29", -719_469),
        ("-4713-11-24", -2_440_588),  # Julian day 0, PostgreSQL's first date
        ("+10000-01-01", 2_932_897),
        ("+5874897-12-31", 2_145_042_905),  # and its last
        ("infinity", INFINITY),
        ("-infinity", -INFINITY),
    ],
)
def test_dates_reach_past_years_1_to_9999(text, days):
    assert temporal.parse_date(text) == days
    assert temporal.date_text(days) == text


@pytest.mark.parametrize(
    "text", ["00:00:00", "24:00:00", "-838:59:59", "838:59:59.5", "-00:00:00.000000001"]
)
def test_times_are_written_as_the_database_writes_them(text):
    assert temporal.time_text(temporal.parse_time(text)) == text


@pytest.mark.parametrize(
    ("text", "in_utc"),
    [
        ("2024-03-05T10:20", "2024-03-05 10:20:00"),
        ("2024-03-05 24:00:00", "2024-03-06 00:00:00"),
        ("2024-03-05T10:20:30.5-05:30", "2024-03-05 15:50:30.5"),
        ("2024-03-01 00:00:00+02", "2024-02-29 22:00:00"),
        ("2024-03-01 00:00:00+0200", "2024-02-29 22:00:00"),
        ("1900-01-01T00:00:00+00:19:32", "1899-12-31 23:40:28"),
        ("0000-00-00 00:00:00.000000", "0000-00-00 00:00:00"),
        ("Infinity", "infinity"),
        ("-4713-11-24 00:00:00.5+01", "-4713-11-23 23:00:00.5"),
        ("+999999999-12-31T23:59:59.999999999", "+999999999-12-31 23:59:59.999999999"),
    ],
)
def test_timestamp_text_is_read_into_utc(text, in_utc):
    assert temporal.timestamp_text(temporal.parse_timestamp(text)) == in_utc


def test_a_duration_from_a_users_function_may_be_of_any_length():
    assert temporal.time_text(3600 * NS_PER_SECOND * 10**9) == "1000000000:00:00"


def test_a_time_with_an_offset_wraps_round_midnight():
    assert temporal.parse_time("01:00:00+02:00") == NS_PER_DAY - 3600 * NS_PER_SECOND


def test_the_zero_date_is_before_every_date():
    assert temporal.parse_date("0000-00-00") < temporal.parse_date("0000-01-01")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "2024-03-05",
        "2024-02-30 10:20:30",
        "2023-02-29T10:20:30Z",
        "2024-00-00 00:00:00",
        "2024-03-05 24:00:01",
        "2024-03-05 10:60:00",
        "2024-03-05 10:20:30.1234567891",
        "2024-03-05 10:20:30+19:00",
        "2024-03-05 10:20:30\n",
        "२०२४-03-05 10:20:30",
    ],
)
def test_text_that_is_no_timestamp_is_refused(text):
    with pytest.raises(FieldError):
        temporal.parse_timestamp(text)


def test_damaged_text_is_read_only_if_it_is_a_timestamp_still():
    grammar = re.compile(
        r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-](0\d|1[0-8]):[0-5]\d)", re.ASCII
    )
    rng, read = random.Random(1), 0
    for _ in range(40_000):
        letters = list(rng.choice(["2024-02-29T23:59:59Z", "1001-03-05T10:20:30.120000+05:30"]))
        for _ in range(rng.randrange(4)):
            letters[rng.randrange(1, len(letters))] = rng.choice("0123456789/, TW²\0")
        text = "".join(letters)
        try:
            nanos = temporal.parse_timestamp(text, zoned=True)
        except FieldError:
            nanos = None
        try:
            moment = datetime.fromisoformat(text) if grammar.fullmatch(text) else None
        except ValueError:
            moment = None
        if moment is not None:
            read += 1
            assert nanos == (moment - EPOCH) // timedelta(microseconds=1) * 1000
        elif re.search("[/,W²\0]", text):
            assert nanos is None
    assert read > 10_000
