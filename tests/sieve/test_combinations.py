from cdc_sieve.sieve.combinations import Combinations

A, B = object(), object()


def find(combinations, first, *rest):
    step = combinations.start(first)
    for item in rest:
        step = combinations.after(step, item)
    return step


def test_only_the_same_objects_in_the_same_order_find_what_was_made():
    combinations = Combinations()
    find(combinations, A, B).made = "ab"
    paths = [(A, B), (B, A), (A,), (A, B, A), (A, object())]
    assert [find(combinations, *path).made for path in paths] == ["ab", None, None, None, None]


def test_many_routes_cannot_fill_the_memory():
    combinations = Combinations()
    find(combinations, A).made = "a"
    for number in range(1 << 13):
        find(combinations, B, *(A if number >> bit & 1 else B for bit in range(13)))
    assert find(combinations, A).made is None
