from bench.results import Results, read_section


def test_contenders_take_turns_and_their_laps_are_pooled(tmp_path):
    order = []

    def measuring(name, fails_at=None):
        def measure():
            order.append(name)
            if order.count(name) == fails_at:
                raise RuntimeError("wrong output")
            return {"laps": [len(order)]}

        return measure

    results = Results(tmp_path, "race", 3, {})
    measures = {"a": measuring("a"), "b": measuring("b", fails_at=2), "c": measuring("c")}
    results.record_in_turns({("job", name): each for name, each in measures.items()}, once=["c"])

    assert order == ["a", "b", "c", "a", "b", "a"]
    assert results.failures == 1
    assert read_section(tmp_path, "race")["job"] == {
        "a": {"laps": [1, 4, 6], "conditions": {}},
        "b": {"error": "RuntimeError: wrong output", "conditions": {}},
        "c": {"laps": [3], "conditions": {}},
    }
