"""Backlogs that are larger than the service's memory may be."""

import re
from pathlib import Path

from tests.recorded import capture
from tests.servers.client import as_message

MOST_MEGABYTES = 300


def peak_megabytes(service):
    status = Path(f"/proc/{service.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


def order(padding=0):
    recorded = as_message(capture("bench-plain")[0])
    value = recorded.value.replace(b'"note":null', b'"note":"%b"' % (b"x" * padding))
    return recorded._replace(value=value, partition=-1)


def load_compressed_backlog(kafka, topic, count):
    """Records of 50 KB on four partitions, in batches that expand to as much as 60 MiB."""
    padded = order(50_000)
    settings = {"compression.type": "zstd", "linger.ms": 500, "batch.size": 60 << 20}
    messages = [padded._replace(partition=number * 4 // count) for number in range(count)]
    kafka.produce(topic, messages, settings)
