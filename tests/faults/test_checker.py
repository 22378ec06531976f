"""The checker that every fault test leans on must itself be able to fail."""

import pytest

from tests.faults.workload import Workload, count_replays, expected_changes

A, B, C = (1, "c"), (2, "u"), (3, "u")


@pytest.mark.parametrize(
    ("found", "complaint"),
    [
        ([A, C], "passed over"),
        ([B, A, C], "passed over"),
        ([A, B], "does not end"),
        ([], "does not end"),
        ([A, B, C, B], "does not end"),
        ([A, B, (9, "d"), C], "should have been dropped"),
    ],
)
def test_a_loss_a_leak_or_a_stale_last_write_is_caught(found, complaint):
    with pytest.raises(AssertionError, match=complaint):
        count_replays({b"key": [A, B, C]}, {b"key": found})


def test_replays_are_allowed_and_counted():
    assert count_replays({b"key": [A, B, C]}, {b"key": [A, B, A, B, C]}) == 2


def test_the_model_knows_what_each_route_makes_of_a_row_that_is_paid_for_a_while():
    workload = Workload(None, "shop")
    inputs = [r for status in ("NEW", "PAID", "SHIPPED", None) for r in workload.change(7, status)]

    def operations(route):
        return [op for _, op in expected_changes(route, inputs)[b'{"id":7}']]

    assert operations("all") == ["c", "u", "u", "d", "tombstone"]
    assert operations("archive") == ["c", "u", "u"]
    assert operations("paid") == ["c", "d", "tombstone"]
