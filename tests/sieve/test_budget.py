import gc

from tests.sieve.driving import change, sieve_for

RULES = {"defaults": {"where": "qty > 5", "column.mask": {"email": "stars"}}}


def test_tables_past_the_budget_are_decided_as_before_and_still_watched():
    routes = {f"r{number}": {"to": f"out{number}"} for number in range(30)}
    sieve = sieve_for(RULES | {"tables": {"*": {"routes": routes}}})
    row = {"id": 1, "qty": 9, "email": "a"}
    events = [change("c", None, row, table=f"t{number}") for number in range(500)]

    def written():
        decisions = sieve.sift("all", 0, events).decisions
        return [[(w.topic, w.record.value) for w in one.writes] for one in decisions]

    assert written() == written()
    kept = [one for one in gc.get_objects() if type(one).__name__ == "RouteSieve"]
    assert 0 < len(kept) < len(routes) * len(events)
    for number in range(0, 500, 25):
        renamed = change("c", None, {"id": 1, "qty": 9, "mail": "a"}, table=f"t{number}")
        assert sieve.sift("all", 1, [renamed]).halt
