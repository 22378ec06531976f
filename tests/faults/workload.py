"""Seeded changes to a table, and the checker that holds the output topics against the input."""

import json
import random
import threading
from collections import defaultdict
from contextlib import contextmanager
from functools import cache

from tests.recorded import capture
from tests.servers.client import Message, as_message

ROUTES = ("all", "archive", "paid")
STATUSES = ("NEW", "PAID", "SHIPPED")


@cache
def _recorded_event():
    """Every change is this event of real Debezium's, with other rows in it."""
    return as_message(capture("bench-plain")[0])


class Workload:
    """Each record has a `serial` header, by which the checker knows it in the output."""

    def __init__(self, kafka, prefix, seed=1, scale=1):
        self.kafka = kafka
        self.topic = f"{prefix}.public.orders"
        self.outputs = {route: f"{prefix}-{route}.orders" for route in ROUTES}
        self.random = random.Random(seed)
        self.scale = scale
        self._rows = {}
        self._serial = 0
        self._envelope = json.loads(_recorded_event().value)

    @property
    def rules(self):
        return f"""
            topics: {{{self.topic}: }}
            tables:
              public.orders:
                before-image: full
                routes:
                  all: {{to: {self.outputs["all"]}}}
                  archive: {{to: {self.outputs["archive"]}, skipped.operations: d}}
                  paid: {{to: {self.outputs["paid"]}, where: "status = 'PAID'"}}
        """

    def create(self, partitions=3, **options):
        self.kafka.create_topic(self.topic, partitions, **options)
        return self

    def change(self, key, status):
        """The records by which a row comes to have this status; None deletes it."""
        old = self._rows.pop(key, None)
        new = status and {**self._envelope["after"], "id": key, "status": status}
        op = "d" if new is None else "c" if old is None else "u"
        value = json.dumps({**self._envelope, "before": old, "after": new, "op": op}).encode()
        if new is None:
            return [self._record(key, value), self._record(key, None)]
        self._rows[key] = new
        return [self._record(key, value)]

    def changes(self, count):
        records = []
        for _ in range(count * self.scale):
            key = self.random.randrange(200)
            deletes = key in self._rows and self.random.random() < 0.25
            records += self.change(key, None if deletes else self.random.choice(STATUSES))
        return records

    def write(self, records, **settings):
        """Takes the records, or a number of changes to make."""
        records = self.changes(records) if isinstance(records, int) else records
        self.kafka.produce(self.topic, records, settings)

    @contextmanager
    def flowing(self):
        """Keeps changes coming while the block runs, through whatever befalls the broker."""
        stop, errors = threading.Event(), []
        producer = self.kafka.producer({"message.timeout.ms": 0})

        def feed():
            while not stop.wait(0.02):
                for record in self.changes(10) if len(producer) < 5000 else ():
                    producer.produce(
                        self.topic,
                        record.value,
                        record.key,
                        headers=list(record.headers),
                        on_delivery=lambda error, _: error and errors.append(error),
                    )
                producer.poll(0)

        feeder = threading.Thread(target=feed)
        feeder.start()
        try:
            yield
        finally:
            stop.set()
            feeder.join()
        assert producer.flush(120) == 0
        assert not errors

    def written(self):
        """How many records the outputs hold."""
        return sum(self.kafka.end_offsets(*self.outputs.values()).values())

    def wait_for_output(self, service):
        """Until this process has had more records confirmed."""
        service.wait_for(lambda: service.get("/healthz").status, "the service to start")
        before = service.metric("sieve_records_produced_total")
        service.wait_for(lambda: service.metric("sieve_records_produced_total") > before, "output")

    def check(self, service, inputs=None):
        """Waits for the group to catch up, checks all routes, and returns the replays' count."""
        service.wait_until_caught_up(self.kafka, self.topic)
        inputs = self.kafka.read(self.topic) if inputs is None else inputs
        assert inputs
        return sum(
            count_replays(expected_changes(route, inputs), changes_by_key(self.kafka.read(topic)))
            for route, topic in self.outputs.items()
        )

    def _record(self, key, value):
        self._serial += 1
        # A bare number could equal a column's value, and be withheld as a copy of it.
        headers = (*_recorded_event().headers, ("serial", b"#%d" % self._serial))
        return Message(b'{"id":%d}' % key, value, headers)


def serial_of(message):
    return int(dict(message.headers)["serial"][1:])


def changes_by_key(messages):
    """Each key's (serial, operation), in the order of the log."""
    changes = defaultdict(list)
    for message in messages:
        op = "tombstone" if message.value is None else json.loads(message.value)["op"]
        changes[message.key].append((serial_of(message), op))
    return changes


def expected_changes(route, inputs):
    """What a route must write, worked out with none of the product's code."""
    changes, last_deletes = defaultdict(list), {}
    for message in sorted(inputs, key=serial_of):
        if message.value is None:
            # With its delete compacted away, a tombstone is a delete of an unknown row.
            was_paid = last_deletes.pop((message.key, serial_of(message) - 1), True)
            passes = route == "all" or (route == "paid" and was_paid)
            ops = ["tombstone"] if passes else []
        else:
            event = json.loads(message.value)
            op = event["op"]
            was, now = ((event[row] or {}).get("status") == "PAID" for row in ("before", "after"))
            if op == "d":
                last_deletes[message.key, serial_of(message)] = was
            ops = {
                "all": [op],
                "archive": [] if op == "d" else [op],
                "paid": _paid_operations(op, was, now),
            }[route]
        changes[message.key] += [(serial_of(message), op) for op in ops]
    return {key: each for key, each in changes.items() if each}


def _paid_operations(op, was_paid, is_paid):
    if is_paid:
        return [op if was_paid else "c"]
    if not was_paid:
        return []
    return ["d"] if op == "d" else ["d", "tombstone"]


def count_replays(expected, found):
    """A key's output may go back and repeat itself, but not skip ahead or end in the past."""
    for key in expected.keys() | found.keys():
        places = {change: place for place, change in enumerate(expected.get(key, ()))}
        last = -1
        for change in found.get(key, ()):
            assert change in places, f"{key}: {change} should have been dropped"
            assert places[change] <= last + 1, f"{key}: {expected[key][last + 1]} was passed over"
            last = places[change]
        assert last == len(places) - 1, f"{key}: does not end with {expected[key][-1]}"
    return sum(map(len, found.values())) - sum(map(len, expected.values()))
