"""Short ways to read and rewrite JSON text under a type."""

from decimal import Decimal

import msgspec

from cdc_sieve.events.columns.declared import parse_type
from cdc_sieve.events.columns.encodings import Encodings, in_stream
from cdc_sieve.events.columns.reading import reader
from cdc_sieve.events.columns.writing import Style, rewriter
from cdc_sieve.events.formats import Format
from cdc_sieve.events.producers import CANAL, producer_named

READABLE = Style("SQL", decimal_as_plain_number=True)

decode = msgspec.json.Decoder(float_hook=Decimal).decode


def declared(text, format=Format.DEBEZIUM, as_strings=False, connector=None):
    producer = CANAL if format is Format.CANAL else producer_named(connector)
    return in_stream(parse_type(text), producer, Encodings(as_strings))


def _column(column):
    return declared(column) if isinstance(column, str) else column


def read(column, json_text):
    return reader(_column(column))(decode(json_text))


def _raise(error):
    raise error


def rewrite(column, json_text, style=READABLE, on_error=_raise):
    result = rewriter(_column(column), style, on_error)(msgspec.Raw(json_text))
    return msgspec.json.encode(result).decode()
