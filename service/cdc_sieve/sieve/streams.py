"""Feeds a sieve from several partitions, for callers that have no broker to read back from."""

from cdc_sieve.events.record import Record
from cdc_sieve.sieve.carry import Carry
from cdc_sieve.sieve.sifting import Sieve, Sifted


class Streams:
    def __init__(self, sieve: Sieve) -> None:
        self._sieve = sieve
        self._carries: dict[tuple[str, int], Carry | None] = {}

    def feed(self, topic: str, partition: int, records: list[Record]) -> Sifted:
        sifted = self._sieve.sift(topic, partition, records, self._carries.get((topic, partition)))
        self._carries[topic, partition] = sifted.carry
        return sifted
