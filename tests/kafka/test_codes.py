from pathlib import Path

from cdc_sieve.kafka.codes import BrokerError, Code, error_name, is_retriable, needs_metadata
from tests.servers.jvm import java
from tests.servers.kafka import kafka_jars
from tests.servers.processes import run


def test_the_table_is_that_of_kafkas_own_client():
    printed = run(java([kafka_jars()], Path(__file__).with_name("ErrorCodes.java")))
    theirs = [line for line in printed.splitlines() if line.startswith("code ")]
    assert [f"code {code.value} {code.name} {code.reaction.name}" for code in Code] == theirs


def test_a_code_is_looked_up_by_its_number():
    looked_up = [(error_name(n), is_retriable(n), needs_metadata(n)) for n in (74, 75, 76, 999)]
    assert looked_up == [
        ("FENCED_LEADER_EPOCH", True, True),
        ("UNKNOWN_LEADER_EPOCH", True, False),
        ("UNSUPPORTED_COMPRESSION_TYPE", False, False),
        ("error 999", False, False),
    ]
    assert (str(BrokerError(88)), BrokerError(88).retriable) == ("UNSTABLE_OFFSET_COMMIT", True)
