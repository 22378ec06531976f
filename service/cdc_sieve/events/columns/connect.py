"""Kafka Connect's schemas as `JsonConverter` writes them, with Debezium's logical types."""

from collections.abc import Iterator
from typing import Final

from msgspec import Raw

from cdc_sieve.events.columns.decimals import MAX_DIGITS
from cdc_sieve.events.columns.types import (
    MAX_TYPE_DEPTH,
    TEMPORAL_KINDS,
    ColumnType,
    Kind,
    Spelling,
)
from cdc_sieve.events.columns.values import NS_PER_MS, NS_PER_US, Json
from cdc_sieve.events.columns.writing import Style, rewriter
from cdc_sieve.events.decoding import encode
from cdc_sieve.events.errors import UnreadableRecordError

_DECIMAL: Final = "org.apache.kafka.connect.data.Decimal"
_ZONED_TIME: Final = "io.debezium.time.ZonedTime"
_ZONED_TIMESTAMP: Final = "io.debezium.time.ZonedTimestamp"

_BASE_TYPES: Final = {
    Kind.BOOLEAN: "boolean",
    Kind.TINYINT: "int8",
    Kind.SMALLINT: "int16",
    Kind.INT: "int32",
    Kind.BIGINT: "int64",
    Kind.FLOAT: "float",
    Kind.DOUBLE: "double",
    Kind.STRING: "string",
    Kind.BYTES: "bytes",
}
# Producers other than `JsonConverter` use Connect's Java names for the two floats.
_PRIMITIVES: Final = {name: kind for kind, name in _BASE_TYPES.items()} | {
    "float32": Kind.FLOAT,
    "float64": Kind.DOUBLE,
}

# Any other logical type is read as the type under it, as `JsonConverter` does.
_LOGICAL_TYPES: Final = {
    "org.apache.kafka.connect.data.Date": ColumnType(Kind.DATE),
    "org.apache.kafka.connect.data.Time": ColumnType(Kind.TIME, 3, unit_ns=NS_PER_MS),
    "org.apache.kafka.connect.data.Timestamp": ColumnType(Kind.TIMESTAMP, 3, unit_ns=NS_PER_MS),
    "io.debezium.data.VariableScaleDecimal": ColumnType(Kind.DECIMAL),
    "io.debezium.time.Date": ColumnType(Kind.DATE),
    "io.debezium.time.IsoDate": ColumnType(Kind.DATE),
    "io.debezium.time.StructuredDate": ColumnType(Kind.DATE),
    "io.debezium.time.Time": ColumnType(Kind.TIME, 3, unit_ns=NS_PER_MS),
    "io.debezium.time.MicroTime": ColumnType(Kind.TIME, 6, unit_ns=NS_PER_US),
    "io.debezium.time.NanoTime": ColumnType(Kind.TIME, 9, unit_ns=1),
    "io.debezium.time.IsoTime": ColumnType(Kind.TIME),
    "io.debezium.time.StructuredTime": ColumnType(Kind.TIME),
    _ZONED_TIME: ColumnType(Kind.TIME, zoned=True),
    "io.debezium.time.StructuredZonedTime": ColumnType(Kind.TIME, zoned=True),
    "io.debezium.time.Timestamp": ColumnType(Kind.TIMESTAMP, 3, unit_ns=NS_PER_MS),
    "io.debezium.time.MicroTimestamp": ColumnType(Kind.TIMESTAMP, 6, unit_ns=NS_PER_US),
    "io.debezium.time.NanoTimestamp": ColumnType(Kind.TIMESTAMP, 9, unit_ns=1),
    "io.debezium.time.IsoTimestamp": ColumnType(Kind.TIMESTAMP),
    "io.debezium.time.StructuredTimestamp": ColumnType(Kind.TIMESTAMP),
    _ZONED_TIMESTAMP: ColumnType(Kind.TIMESTAMP_LTZ),
    "io.debezium.time.StructuredZonedTimestamp": ColumnType(Kind.TIMESTAMP_LTZ),
}

# What `column.propagate.source.type` adds. In string mode nothing else marks a decimal.
_SOURCE_COLUMN: Final = "__debezium.source.column."
_SOURCE_DECIMALS: Final = frozenset({"DECIMAL", "NUMERIC", "NUMBER"})

# Connect's Decimal must name a scale. Sinks size their column by it, so 0 would round.
_SCALE_FOR_VARIABLE: Final = 18


def struct_columns(
    struct_schema: dict[str, Json], decimals_as_strings: bool
) -> dict[str, ColumnType]:
    """The type of each field of a struct. A damaged schema raises UnreadableRecordError."""
    return dict(_members(struct_schema, decimals_as_strings, 0))


def _members(struct: Json, as_strings: bool, depth: int) -> Iterator[tuple[str, ColumnType]]:
    fields = struct.get("fields") if type(struct) is dict else None
    if type(fields) is not list:
        raise UnreadableRecordError("a struct in the schema has no list of `fields`")
    for field in fields:
        if type(field) is not dict or type(field.get("field")) is not str:
            raise UnreadableRecordError("a field in the schema has no name")
        yield field["field"], _column_type(field, as_strings, depth)


def _column_type(schema: Json, as_strings: bool, depth: int) -> ColumnType:
    if type(schema) is not dict or type(schema.get("type")) is not str:
        raise UnreadableRecordError("a field in the schema has no `type`")
    if depth > MAX_TYPE_DEPTH:
        raise UnreadableRecordError(f"the schema nests types more than {MAX_TYPE_DEPTH} deep")
    base, name = schema["type"], str(schema.get("name"))
    if name in _LOGICAL_TYPES:
        return _LOGICAL_TYPES[name]
    if name == _DECIMAL or (as_strings and base == "string" and _was_decimal(schema)):
        return _decimal_type(schema)
    if base == "struct":
        return ColumnType(Kind.ROW, fields=tuple(_members(schema, as_strings, depth + 1)))
    if base == "array":
        element = _column_type(schema.get("items"), as_strings, depth + 1)
        return ColumnType(Kind.ARRAY, element=element)
    if base == "map":
        key = _column_type(schema.get("keys"), as_strings, depth + 1)
        element = _column_type(schema.get("values"), as_strings, depth + 1)
        return ColumnType(Kind.MAP, key=key, element=element)
    if base in _PRIMITIVES:
        return ColumnType(_PRIMITIVES[base])
    return ColumnType(Kind.ANY, unknown=base[:40])


def _parameters(schema: dict[str, Json]) -> dict[str, Json]:
    parameters = schema.get("parameters")
    return parameters if type(parameters) is dict else {}


def _was_decimal(schema: dict[str, Json]) -> bool:
    source_type = str(_parameters(schema).get(_SOURCE_COLUMN + "type"))
    return source_type.upper().partition(" ")[0] in _SOURCE_DECIMALS


def _decimal_type(schema: dict[str, Json]) -> ColumnType:
    if schema["type"] != "bytes":
        return ColumnType(Kind.DECIMAL)
    parameters = _parameters(schema)
    scale = _small_integer(parameters.get("scale"))
    if scale is None:
        raise UnreadableRecordError(
            f"a Decimal in the schema has no `scale` from -{MAX_DIGITS} to {MAX_DIGITS}"
        )
    precision = _small_integer(parameters.get("connect.decimal.precision"))
    return ColumnType(Kind.DECIMAL, precision, scale, spelling=Spelling.BASE64)


def _small_integer(parameter: Json) -> int | None:
    try:
        number = int(str(parameter))
    except ValueError:
        return None
    return number if abs(number) <= MAX_DIGITS else None


def restyled_field(
    field_schema: dict[str, Json],
    style: Style,
    decimals_as_strings: bool,
    column: ColumnType | None = None,
    nullable: bool = False,
) -> dict[str, Json]:
    """The schema that fits what `rewriter` writes. A rewritten default is `msgspec.Raw`.

    `column` is the type that the rewriter was given, if that is not the schema's own. With
    `nullable`, every place where a bad value may become null is optional and has no default.
    """
    column = column or _column_type(field_schema, decimals_as_strings, 0)
    return _restyled(field_schema, column, style, nullable)


def _restyled(schema: Json, column: ColumnType, style: Style, nullable: bool) -> dict[str, Json]:
    faults: list[Exception] = []
    rewrite = rewriter(column, style, faults.append)
    restyled: dict[str, Json] = dict(schema)
    if rewrite is None:
        return restyled
    if column.kind in (Kind.ARRAY, Kind.MAP, Kind.ROW):
        restyled |= _restyled_members(schema, column, style, nullable)
    else:
        restyled = _restyled_scalar(schema, column, style)
    if nullable:
        restyled["optional"] = True
    elif schema.get("default") is not None:
        restyled["default"] = Raw(encode(rewrite(Raw(encode(schema["default"])))))
    if nullable or faults:
        restyled.pop("default", None)
    return restyled


def _restyled_members(
    schema: dict[str, Json], column: ColumnType, style: Style, nullable: bool
) -> dict[str, Json]:
    members: dict[str, Json] = {
        name: _restyled(schema[name], column.element, style, nullable)
        for name in ("items", "values")
        if column.element is not None and type(schema.get(name)) is dict
    }
    if column.kind is Kind.ROW and schema["type"] == "struct":
        types = dict(column.fields)
        members["fields"] = [
            _restyled(field, types[field["field"]], style, nullable)
            if field["field"] in types
            else field
            for field in schema["fields"]
        ]
    return members


def _restyled_scalar(schema: dict[str, Json], column: ColumnType, style: Style) -> dict[str, Json]:
    if column.spelling is Spelling.BASE64 and schema.get("name") == _DECIMAL:
        return dict(schema)  # `JsonConverter` takes a number as well as base64.
    restyled = {
        key: value for key, value in schema.items() if key not in ("fields", "name", "version")
    }
    if column.kind is Kind.DECIMAL:
        scale = _SCALE_FOR_VARIABLE if column.scale is None else column.scale
        parameters = _parameters(schema) | {"scale": str(scale)}
        return restyled | {
            "type": "bytes",
            "name": _DECIMAL,
            "version": 1,
            "parameters": parameters,
        }
    if column.kind not in TEMPORAL_KINDS:
        return restyled | {"type": _BASE_TYPES[column.kind]}
    restyled["type"] = "string"
    # These two logical types are ISO 8601 text, so they stay true of what is written.
    if column.zoned:
        restyled |= {"name": _ZONED_TIME, "version": 1}
    elif column.kind is Kind.TIMESTAMP_LTZ and style.timestamp_format == "ISO-8601":
        restyled |= {"name": _ZONED_TIMESTAMP, "version": 1}
    return restyled
