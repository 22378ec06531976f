"""Short ways to read and rewrite JSON text under a type."""

from decimal import Decimal

import msgspec

from cdc_sieve.events.columns.declared import in_stream, parse_type
from cdc_sieve.events.columns.reading import reader
from cdc_sieve.events.columns.writing import Style, rewriter
from cdc_sieve.events.formats import Format

READABLE = Style("SQL", decimal_as_plain_number=True)

decode = msgspec.json.Decoder(float_hook=Decimal).decode


def declared(text, format=Format.DEBEZIUM, as_strings=False, connector=None):
    return in_stream(parse_type(text), format, as_strings, connector)


def _column(column):
    return declared(column) if isinstance(column, str) else column


def read(column, json_text):
    return reader(_column(column))(decode(json_text))


def _raise(error):
    raise error


def rewrite(column, json_text, style=READABLE, on_error=_raise):
    result = rewriter(_column(column), style, on_error)(msgspec.Raw(json_text))
    return msgspec.json.encode(result).decode()
