"""Rewriting keeps every value. The inputs are encoded, and the outputs read, by other code."""

import json
from base64 import b64encode
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from cdc_sieve.events.record import record_of
from tests.formats.outputs import decode, sieve_for, written

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


class Column:
    """A Connect schema; pairs of a JSON value and its meaning; and the meaning of our output."""

    def __init__(self, schema, values, meaning):
        self.schema = schema | {"optional": True}
        self.values = values | st.just((None, None))
        self.meaning = lambda output: None if output is None else meaning(output)

    def __repr__(self):
        return json.dumps(self.schema)


def base64_of(unscaled):
    return b64encode(unscaled.to_bytes(unscaled.bit_length() // 8 + 1, signed=True)).decode()


def exact(number):
    assert type(number) in (int, Decimal)
    return Fraction(number)


UNSCALED = st.integers(-(10**80), 10**80) | st.integers(-999, 999).map(lambda n: n * 1000)
SCALES = st.integers(-5, 40)


def decimal_column(scale):
    name, parameters = "org.apache.kafka.connect.data.Decimal", {"scale": str(scale)}
    values = UNSCALED.map(lambda n: (base64_of(n), n / Fraction(10) ** scale))
    return Column({"type": "bytes", "name": name, "parameters": parameters}, values, exact)


def nanos_in_clock(text):
    hours, minutes, seconds = text.removeprefix("-").split(":")
    nanos = (int(hours) * 3600 + int(minutes) * 60 + Fraction(seconds)) * 10**9
    return -nanos if text[0] == "-" else nanos


def days_in(text):
    return (date.fromisoformat(text) - EPOCH.date()).days


def nanos_in_timestamp(text):
    return days_in(text[:10]) * 86_400 * 10**9 + nanos_in_clock(text[11:].removesuffix("Z"))


def time_column(name, unit, low, high, meaning):
    values = st.integers(low, high).map(lambda count: (count, count * unit))
    return Column({"type": "int64", "name": f"io.debezium.time.{name}"}, values, meaning)


def array_column(element):
    return Column(
        {"type": "array", "items": element.schema},
        st.lists(element.values, max_size=3).map(lambda p: ([j for j, _ in p], [m for _, m in p])),
        lambda output: [element.meaning(item) for item in output],
    )


def map_column(element):
    return Column(
        {"type": "map", "keys": {"type": "string"}, "values": element.schema},
        st.dictionaries(st.text(max_size=2), element.values, max_size=2).map(split),
        lambda output: {key: element.meaning(item) for key, item in output.items()},
    )


def row_column(members):
    named = {f"c{index}": member for index, member in enumerate(members)}
    return Column(
        {"type": "struct", "fields": [m.schema | {"field": name} for name, m in named.items()]},
        st.fixed_dictionaries({name: m.values for name, m in named.items()}).map(split),
        lambda output: {name: m.meaning(output.get(name)) for name, m in named.items()},
    )


def split(pairs):
    return {k: pair[0] for k, pair in pairs.items()}, {k: pair[1] for k, pair in pairs.items()}


ZONES = st.just(UTC) | st.integers(-720, 840).map(lambda n: timezone(timedelta(minutes=n)))
MOMENTS = st.datetimes(timezones=ZONES).filter(lambda moment: 1 < moment.year < 9999)
FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799
LEAVES = SCALES.map(decimal_column) | st.sampled_from(
    [
        Column(
            {"type": "struct", "name": "io.debezium.data.VariableScaleDecimal", "fields": []},
            st.builds(
                lambda n, scale: (
                    {"scale": scale, "value": base64_of(n)},
                    n / Fraction(10) ** scale,
                ),
                UNSCALED,
                SCALES,
            ),
            exact,
        ),
        Column(
            {"type": "string", "name": "io.debezium.time.ZonedTimestamp"},
            MOMENTS.map(
                lambda at: (
                    at.isoformat().replace("+00:00", "Z"),
                    (at - EPOCH) // MICROSECOND * 1000,
                )
            ),
            nanos_in_timestamp,
        ),
        time_column("Date", 1, -719_162, 2_932_896, days_in),
        time_column("Time", 10**6, 0, 86_400_000, nanos_in_clock),
        time_column("MicroTime", 1000, -3_020_399 * 10**6, 3_020_399 * 10**6, nanos_in_clock),
        time_column("NanoTime", 1, 0, 86_400 * 10**9, nanos_in_clock),
        time_column(
            "Timestamp", 10**6, FIRST_SECOND * 1000, LAST_SECOND * 1000, nanos_in_timestamp
        ),
        time_column(
            "MicroTimestamp", 1000, FIRST_SECOND * 10**6, LAST_SECOND * 10**6, nanos_in_timestamp
        ),
        time_column("NanoTimestamp", 1, -9 * 10**18, 9 * 10**18, nanos_in_timestamp),
        Column({"type": "int64"}, st.integers(-(2**63), 2**63 - 1).map(lambda n: (n, n)), exact),
        Column({"type": "string"}, st.text(max_size=5).map(lambda text: (text, text)), str),
    ]
)
COLUMNS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        inner.map(array_column),
        inner.map(map_column),
        st.lists(inner, min_size=1, max_size=2).map(row_column),
    ),
    max_leaves=3,
)
OPTIONS = st.fixed_dictionaries(
    {
        "timestamp-format.standard": st.sampled_from(["SQL", "ISO-8601"]),
        "encode.decimal-as-plain-number": st.booleans(),
        "encode.ignore-null-fields": st.booleans(),
    },
    optional={"schema-include": st.booleans(), "output.format": st.just("json")},
).filter(lambda options: not (options.get("schema-include") and "output.format" in options))


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(st.lists(COLUMNS, min_size=1, max_size=5).map(row_column), OPTIONS, st.data())
def test_rewriting_keeps_every_value(table, options, data):
    row, meaning = data.draw(table.values.filter(lambda pair: pair[0] is not None))
    event = {
        "schema": {"type": "struct", "fields": [table.schema | {"field": "after"}]},
        "payload": {"after": row, "source": {"db": "shop", "table": "t"}, "op": "c"},
    }
    records = [record_of(b"1", json.dumps(event).encode())]

    sifted = sieve_for(json.dumps({"defaults": options})).sift("shop.t", 0, records)

    assert sifted.halt is None
    (output,) = [decode(record.value) for record in written(records, sifted)]
    if "output.format" not in options:
        output = output.get("payload", output)["after"]
    assert table.meaning(output) == meaning
