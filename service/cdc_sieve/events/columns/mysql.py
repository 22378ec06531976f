"""The types in Canal's `mysqlType`, such as `decimal(10,2)` or `INT(8) unsigned zerofill`."""

import re
from functools import lru_cache
from typing import Final

from cdc_sieve.events.columns.types import ColumnType, Kind, Spelling

_TYPE: Final = re.compile(r"\s*(\w*)[a-z ]*(?:\(\s*(\d{1,3})\s*(?:,\s*(\d{1,2})\s*)?\))?", re.ASCII)
_LABEL: Final = re.compile(r"'((?:[^']|'')*+)'")
_LABELLED: Final = {"enum": Spelling.ENUM_POSITION, "set": Spelling.SET_MASK}

_UNSIGNED_64: Final = ColumnType(Kind.DECIMAL, 20, 0)
# Signed, then unsigned.
_INTEGERS: Final = {
    "tinyint": (ColumnType(Kind.TINYINT), ColumnType(Kind.SMALLINT)),
    "smallint": (ColumnType(Kind.SMALLINT), ColumnType(Kind.INT)),
    "mediumint": (ColumnType(Kind.INT), ColumnType(Kind.INT)),
    "int": (ColumnType(Kind.INT), ColumnType(Kind.BIGINT)),
    "integer": (ColumnType(Kind.INT), ColumnType(Kind.BIGINT)),
    "bigint": (ColumnType(Kind.BIGINT), _UNSIGNED_64),
}
# Canal writes a TIMESTAMP in its own host's zone and does not say which, so it has none here.
_TIMES: Final = {"time": Kind.TIME, "datetime": Kind.TIMESTAMP, "timestamp": Kind.TIMESTAMP}
_NAMES_BY_TYPE: Final = {
    _UNSIGNED_64: "serial",
    ColumnType(Kind.BOOLEAN): "bool boolean",
    ColumnType(Kind.INT): "year",
    ColumnType(Kind.FLOAT): "float",
    ColumnType(Kind.DOUBLE): "double real",
    ColumnType(Kind.DATE): "date",
    ColumnType(Kind.STRING): (
        "char character nchar national varchar nvarchar tinytext text mediumtext longtext "
        "json uuid inet4 inet6"
    ),
    ColumnType(Kind.BYTES, spelling=Spelling.LATIN_1): (
        "binary varbinary tinyblob blob mediumblob longblob geometry point linestring polygon "
        "multipoint multilinestring multipolygon geometrycollection geomcollection"
    ),
}
_FIXED: Final = {name: column for column, names in _NAMES_BY_TYPE.items() for name in names.split()}


@lru_cache(1024)
def mysql_type(text: str) -> ColumnType:
    """A type that is not MySQL's is an error only once something reads a value of it."""
    lowered = text.lower()
    match = _TYPE.match(lowered)
    name, first, second = match.groups() if match else ("", None, None)
    size = None if first is None else int(first)
    if name in _INTEGERS:
        return _INTEGERS[name]["unsigned" in lowered or "zerofill" in lowered]
    if name in ("decimal", "numeric", "dec", "fixed"):
        # TiCDC leaves out the parameters, so a bare `decimal` says nothing of the scale.
        return ColumnType(Kind.DECIMAL, size, None if size is None else int(second or 0))
    if name in _TIMES:
        return ColumnType(_TIMES[name], size)
    if name in _LABELLED:
        labels = tuple(label.replace("''", "'") for label in _LABEL.findall(text))
        return ColumnType(Kind.STRING, spelling=_LABELLED[name], labels=labels)
    if name == "bit":
        if size is None or size >= 64:
            return _UNSIGNED_64
        return ColumnType(Kind.BOOLEAN if size == 1 else Kind.BIGINT)
    return _FIXED.get(name) or ColumnType(Kind.ANY, unknown=text[:40])
