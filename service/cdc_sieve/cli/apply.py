"""`cdc-sieve apply`: the service's rules on a file or a pipe, with no broker."""

import argparse
import sys
from functools import cache, partial
from io import BufferedIOBase
from pathlib import Path
from typing import cast

from cdc_sieve.cli.event_lines import (
    KcatLines,
    LineError,
    ValueLines,
    read_lines,
    topics_in,
    trimmed,
)
from cdc_sieve.cli.explanations import explain
from cdc_sieve.cli.kcat import KcatLine
from cdc_sieve.cli.offline import assumed_topic, load_sieve
from cdc_sieve.events.record import Record
from cdc_sieve.rules.diagnostics import printable
from cdc_sieve.sieve.decisions import Decision, Notice
from cdc_sieve.sieve.streams import Streams


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", type=Path, help="the rules file")
    parser.add_argument(
        "file", metavar="FILE", nargs="?", default="-", help="one event a line (default: stdin)"
    )
    parser.add_argument("--topic", metavar="NAME", help="the topic that the events are from")
    parser.add_argument(
        "--kcat", action="store_true", help="whole records in and out, as `kcat -J` prints them"
    )
    parser.add_argument(
        "--explain", action="store_true", help="print each decision and its reason, not the output"
    )


def execute(arguments: argparse.Namespace) -> int:
    sieve = load_sieve(arguments.rules)
    topic = arguments.topic or assumed_topic(sieve.rules)
    lines = KcatLines(topic, bool(arguments.topic)) if arguments.kcat else ValueLines(topic)
    if arguments.kcat and Path(arguments.file).is_file():
        sieve.input_topics = cache(partial(topics_in, Path(arguments.file)))
    run = _Run(Streams(sieve), lines, arguments.explain)
    try:
        with sys.stdin.buffer if arguments.file == "-" else Path(arguments.file).open("rb") as file:
            run.consume(cast(BufferedIOBase, file))
    except BrokenPipeError:
        pass
    except OSError as error:
        print(f"{arguments.file}: {error.strerror}", file=sys.stderr)
        return 2
    except LineError as error:
        print(printable(f"line {run.number}: {error}"), file=sys.stderr)
        return 1
    return 0


class _Run:
    """`number` is the line being read, or the one at fault."""

    def __init__(self, streams: Streams, lines: KcatLines | ValueLines, explains: bool) -> None:
        self.number = 1
        self._streams = streams
        self._lines = lines
        self._explains = explains
        self._pending: list[bytes] = []
        self._numbers: list[int] = []
        self._sources: list[KcatLine] = []
        self._records: list[Record] = []

    def consume(self, stream: BufferedIOBase) -> None:
        for chunk in read_lines(stream):
            try:
                for line in chunk:
                    self._add(trimmed(line))
                    self.number += 1
            finally:
                try:
                    self._sift()
                finally:
                    self._print()

    def _print(self) -> None:
        sys.stdout.buffer.write(b"".join(self._pending))
        sys.stdout.buffer.flush()
        self._pending.clear()

    def _add(self, line: bytes) -> None:
        if not line:
            return
        source, record = self._lines.read(line, self.number)
        if self._sources:
            previous = self._sources[-1]
            if previous.topic != source.topic or previous.partition != source.partition:
                self._sift()
        self._numbers.append(self.number)
        self._sources.append(source)
        self._records.append(record)

    def _sift(self) -> None:
        """Sift the records gathered from one partition."""
        numbers, sources, records = self._numbers, self._sources, self._records
        if not records:
            return
        self._numbers, self._sources, self._records = [], [], []
        topic, partition = sources[0].topic or "", sources[0].partition
        sifted = self._streams.feed(topic, partition, records)
        if self._explains:
            output = [
                printable(f"line {number}: {text}").encode()
                for number, decision in zip(numbers, sifted.decisions, strict=False)
                for text in explain(decision)
            ]
        else:
            output = self._output(sources, records, sifted.decisions)
        output.append(b"")
        self._pending.append(b"\n".join(output))
        if sifted.notices:
            _print_notices(sifted.notices, records, numbers)
        if sifted.halt is not None:
            self.number = numbers[len(sifted.decisions)]
            offset, cause, fix = sifted.halt
            raise LineError(
                f"would halt {topic} partition {partition} at offset {offset}: {cause}. Fix: {fix}"
            )

    def _output(
        self, sources: list[KcatLine], records: list[Record], decisions: list[Decision]
    ) -> list[bytes]:
        lines = self._lines
        return [
            lines.write(source, write.topic, write.record or record)
            for source, record, decision in zip(sources, records, decisions, strict=False)
            for write in decision.writes
            if lines.shows_logs or not write.is_log
        ]


def _print_notices(notices: list[Notice], records: list[Record], numbers: list[int]) -> None:
    number_at = {record.offset: number for record, number in zip(records, numbers, strict=True)}
    for event, table, offset, text in notices:
        line = f"line {number_at[offset]}: {table}: {event.replace('_', ' ')}: {text}"
        print(printable(line), file=sys.stderr)
