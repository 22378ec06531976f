"""Which view of the cluster is believed, among scripted brokers."""

import asyncio
import struct
from io import BytesIO

from cdc_sieve.kafka.metadata import View
from cdc_sieve.kafka.sources import Sources

ONE, TWO = ("host", 1), ("host", 2)


def view(epochs, brokers=(1, 2), topic_id=1, controller=1, throttle_ms=0):
    """A version 10 answer with one topic, and a partition for each epoch."""

    def array(items):
        return bytes([len(items) + 1]) + b"".join(items)

    listed = [struct.pack(">i5si2x", number, b"\5host", number) for number in brokers]
    partitions = [
        struct.pack(">hiii", 0, number, 1, epoch) + array([bytes(4)]) * 3 + b"\0"
        for number, epoch in enumerate(epochs)
    ]
    topic = b"\0\0\2t" + topic_id.to_bytes(16) + b"\0" + array(partitions) + bytes(5)
    head = b"\0" + throttle_ms.to_bytes(4) + array(listed) + b"\2c" + controller.to_bytes(4)
    return View(BytesIO(head + array([topic]) + bytes(5)), 10)


class Cluster:
    """We hold broker one's first view."""

    def __init__(self, first):
        self.views, self.stale, self.held = {ONE: first}, [], None
        self._sources = Sources(self._ask, lambda address, _: self.stale.append(address))
        self.update()

    async def _ask(self, address, _):
        return self.views.get(address)

    def update(self):
        found = asyncio.run(self._sources.newest(self.held, [ONE]))
        self.held = found or self.held
        return found

    def compare(self):
        return asyncio.run(self._sources.compare(self.held))


def test_the_controller_the_throttle_time_and_the_order_of_brokers_are_no_change():
    assert view([4]).content == view([4], (2, 1), controller=2, throttle_ms=50).content
    assert view([4]).content != view([5]).content
    assert view([4]).content != view([4], brokers=[1]).content


def test_a_view_is_behind_by_its_epochs_or_partitions_unless_the_topic_is_another():
    assert view([4, 1]).is_behind(view([4, 2]))
    assert view([4]).is_behind(view([4, 0]))
    assert not view([4, 2]).is_behind(view([4, 1]))
    assert not view([0], topic_id=2).is_behind(view([4, 2]))
    assert not view([0], topic_id=0).is_behind(view([4, 2], topic_id=0))


def test_it_stays_with_a_broker_that_no_other_is_ahead_of():
    cluster = Cluster(view([4]))
    for other in view([4]), view([3]), view([3], brokers=[2]), None:
        cluster.views[TWO] = other
        assert not cluster.compare()
        assert cluster.update() is cluster.views[ONE]
    assert cluster.stale == []


def test_it_moves_to_a_broker_that_is_ahead():
    cluster = Cluster(view([4]))
    cluster.views[TWO] = view([5])
    assert cluster.compare()
    assert cluster.update().leader_epoch("t", 0) == 5
    assert cluster.stale == []


def test_it_leaves_and_names_a_broker_that_the_others_have_dropped():
    cluster = Cluster(view([4]))
    cluster.views[TWO] = view([4], brokers=[2])
    assert cluster.compare()
    assert (cluster.update().addresses, cluster.stale) == ([TWO], [ONE])


def test_it_goes_back_only_if_every_broker_does():
    cluster = Cluster(view([4]))
    cluster.views = {TWO: view([3])}
    assert (cluster.update(), cluster.stale) == (None, [TWO])
    cluster.views[ONE] = view([3])
    assert cluster.update().leader_epoch("t", 0) == 3
