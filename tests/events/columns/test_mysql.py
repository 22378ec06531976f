import pytest

from cdc_sieve.events.columns.mysql import mysql_type
from cdc_sieve.events.columns.reading import reader
from cdc_sieve.events.columns.writing import rewriter
from cdc_sieve.events.errors import RulesMismatchError
from tests.events.columns.spelling import READABLE, read, rewrite


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("tinyint(1)", "TINYINT"),
        ("INTEGER", "INT"),
        ("int(10) unsigned", "BIGINT"),
        ("BIGINT(16) unsigned zerofill", "DECIMAL(20, 0)"),
        ("DECIMAL(8, 3) unsigned", "DECIMAL(8, 3)"),
        ("decimal(8)", "DECIMAL(8, 0)"),
        ("decimal", "DECIMAL"),
        ("DOUBLE PRECISION(10,7)", "DOUBLE"),
        ("bit(1)", "BOOLEAN"),
        ("bit(10)", "BIGINT"),
        ("timestamp(6)", "TIMESTAMP(6)"),
        ("enum('unsigned','(1)')", "STRING"),
        ("varchar(65535) character set utf8mb4", "STRING"),
        ("MEDIUMBLOB", "BYTES"),
    ],
)
def test_canals_type_names_are_understood(text, meaning):
    assert str(mysql_type(text)) == meaning


def test_the_largest_unsigned_integers_fit():
    assert read(mysql_type("tinyint unsigned"), '"255"') == 255
    assert read(mysql_type("bigint unsigned"), '"18446744073709551615"') == 2**64 - 1


def test_a_zero_date_is_an_ordinary_value():
    assert rewrite(mysql_type("date"), '"0000-00-00"') == '"0000-00-00"'
    assert rewrite(mysql_type("datetime"), '"0000-00-00 00:00:00"') == '"0000-00-00 00:00:00"'


def test_an_unknown_type_passes_until_something_reads_it():
    assert rewriter(mysql_type("hyperloglog"), READABLE, pytest.fail) is None
    with pytest.raises(RulesMismatchError, match="unknown type 'hyperloglog'"):
        reader(mysql_type("hyperloglog"))
