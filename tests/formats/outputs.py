"""What a set of rules makes of a recorded stream, and what a sink then holds."""

from collections import defaultdict
from decimal import Decimal
from itertools import groupby

import msgspec

from cdc_sieve.rules.loading import load_rules
from cdc_sieve.sieve.sifting import Sieve
from tests.recorded import as_record

decode = msgspec.json.Decoder(float_hook=Decimal).decode


def sieve_for(rules):
    return Sieve(load_rules(rules, "rules.yaml"), b"mask key")


def written(records, sifted):
    return [
        write.record or record
        for record, decision in zip(records, sifted.decisions, strict=False)
        for write in decision.writes
    ]


def values_by_table(rules, lines):
    """The values written for each topic, by the last part of its name, without tombstones."""
    sieve = sieve_for(rules)
    values = defaultdict(list)
    for (topic, partition), run in groupby(lines, lambda line: (line["topic"], line["partition"])):
        records = [as_record(line) for line in run]
        sifted = sieve.sift(topic, partition, records)
        assert sifted.halt is None
        outputs = [record.value for record in written(records, sifted) if record.value]
        values[topic.rpartition(".")[2]] += outputs
    return values
