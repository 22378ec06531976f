import pytest

from tests.sieve.driving import canal, change, orders, sift, tombstone

ROW = {"id": 1, "qty": 3, "updated_at": 1, "note": "a"}


def test_each_route_has_its_own_output_options_and_fate():
    routes = {
        "archive": {"to": "archive", "skipped.operations": "d"},
        "large": {"to": "large", "where": "qty > 2", "output.format": "json"},
    }
    result = sift(
        orders({"routes": routes}), [change("c", None, ROW), change("d", ROW), tombstone(1)]
    )
    assert [written.value["op"] for written in result.on("archive")] == ["c"]
    assert [written.value for written in result.on("large")] == [ROW, None]
    assert dict(result.outcomes[1].fates) == {"archive": "skipped", "large": "forwarded"}


def test_a_side_output_logs_what_the_route_did_not_write():
    options = {
        "before-image": "full",
        "skipped.operations": "r",
        "where": "qty > 5",
        "column.exclude.list": "note",
        "side-output": "side",
        "output.format": "json",
    }
    result = sift(orders(options), [change("r", None, ROW), change("d", ROW), tombstone(1)])
    assert [written.topic for written in result.written] == ["side"] * 3
    assert [w.headers["sieve.reason"] for w in result.written] == [b"skipped", b"where", b"where"]
    assert result.ops == ["r", "d", None]
    assert "note" not in result.values[0]["after"]


@pytest.mark.parametrize(
    ("before", "after", "options", "fate"),
    [
        (ROW, ROW | {"updated_at": 2}, {}, "unchanged"),
        (ROW, ROW, {}, "unchanged"),
        (ROW, ROW | {"updated_at": 2, "qty": 4}, {}, "forwarded"),
        (ROW, ROW | {"added": None}, {}, "forwarded"),
        (ROW, ROW | {"note": "b"}, {"column.exclude.list": "note"}, "unchanged"),
        (ROW, ROW | {"note": "b"}, {"column.mask": {"note": "hash"}}, "forwarded"),
        (None, ROW, {}, "forwarded"),
        (ROW, ROW, {"before-image": "key-only"}, "forwarded"),
        (ROW, ROW | {"updated_at": 2}, {"where": "updated_at = 2"}, "forwarded"),
        (ROW, ROW | {"updated_at": 2}, {"where": "updated_at = 1"}, "forwarded"),
    ],
)
def test_ignore_changes(before, after, options, fate):
    rules = orders(options | {"ignore-changes": "Updated_At"})
    assert sift(rules, [change("u", before, after)]).fates == [fate]


def test_ignore_changes_keeps_canals_old_aligned():
    rows, old = [ROW, ROW | {"id": 2}], [{"updated_at": 0}, {"qty": None}]
    rules = orders({"ignore-changes": "updated_at"}, "canal-json")
    (message,) = sift(rules, [canal("UPDATE", rows, old)]).values
    assert (message["data"], message["old"]) == (rows[1:], old[1:])
