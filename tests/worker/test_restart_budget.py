from cdc_sieve.worker.app import RestartBudget


def test_only_the_last_hour_counts():
    times = iter([0, 1800, 3601, 3602])
    budget = RestartBudget(2, lambda: next(times))
    assert [budget.spend() for _ in range(4)] == [True, True, True, False]


def test_it_may_be_unlimited_or_nothing():
    unlimited = RestartBudget(None)
    assert all(unlimited.spend() for _ in range(1000))
    assert not RestartBudget(0).spend()
