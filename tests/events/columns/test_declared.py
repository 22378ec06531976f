import re

import pytest

from cdc_sieve.events.columns.declared import parse_type


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        (" integer not null ", "INT"),
        ("DOUBLE PRECISION", "DOUBLE"),
        ("DECIMAL", "DECIMAL(10, 0)"),
        ("numeric( 65 , 10 )", "DECIMAL(65, 10)"),
        ("DEC(5)", "DECIMAL(5, 0)"),
        ("VARCHAR(2147483647)", "STRING"),
        ("CHARACTER VARYING(5)", "STRING"),
        ("VARBINARY(3)", "BYTES"),
        ("TIME(3) WITHOUT TIME ZONE", "TIME(3)"),
        ("TIMESTAMP", "TIMESTAMP"),
        ("TIMESTAMP(6) WITH LOCAL TIME ZONE", "TIMESTAMP_LTZ(6)"),
        ("timestamp with time zone", "TIMESTAMP_LTZ"),
        ("INT NOT NULL ARRAY ARRAY", "ARRAY<ARRAY<INT>>"),
        ("MAP<STRING,ARRAY<DATE>>", "MAP<STRING, ARRAY<DATE>>"),
        ("MULTISET<STRING>", "MAP<STRING, INT>"),
        ("ROW<`a ``b` INT 'it''s, a comment', Größe ROW(date DATE)>", None),
    ],
)
def test_flinks_spellings_are_understood(text, meaning):
    assert str(parse_type(text)) == (meaning or "ROW<a `b INT, Größe ROW<date DATE>>")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected a type, but the text ends"),
        ("DECIMEL(10,2)", "unknown type 'DECIMEL'; did you mean DECIMAL?"),
        ("timestamptz", "did you mean TIMESTAMP_LTZ?"),
        ("INTERVAL DAY", "unknown type 'INTERVAL'"),
        ("DECIMAL(2,3)", "the scale must be from 0 to 2, not '3'"),
        ("DECIMAL(10", "expected ')' to close DECIMAL, found the end"),
        ("TIMESTAMP(10)", "the precision must be from 0 to 9"),
        ("INT UNSIGNED", "unexpected 'UNSIGNED' after the type INT"),
        ("ARRAY", "expected '<' after ARRAY"),
        ("MAP<STRING>", "expected ',' between a map's key and value types"),
        ("ROW<a INT, a INT>", "two fields named 'a'"),
        ("ROW<a INT,>", "expected a field name, found '>'"),
        pytest.param("ARRAY<" * 5000, "nest more than 64 deep", id="deep prefix"),
        pytest.param("INT" + " ARRAY" * 5000, "nest more than 64 deep", id="deep suffix"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        parse_type(text)
