"""A secret is put in every place that an event can hold one, and must come out nowhere.

`tests/shipping/test_secrets.py` does the same to the running service.
"""

import json
from dataclasses import dataclass

import pytest

from cdc_sieve.events.record import encode_headers, record_of
from tests.sieve.driving import Result, sift
from tests.sieve.secret_cases import HIDING_OPTIONS, VISIBLE, Case
from tests.sieve.secret_places import PLACES

SEEDS = 6


@dataclass
class Trial:
    case: Case
    rules: dict
    messages: list
    result: Result

    def written(self):
        for each in self.result.written:
            record = each.record
            yield each.topic, b" ".join([record.key or b"", record.value or b"", record.headers])

    def leaks(self):
        said = [self.result.halt, self.result.notices, self.result.tables]
        texts = [*self.written(), (None, repr(said).encode())]
        return [(topic, text) for topic, text in texts if self.case.leaks(topic, text)]

    def flowed(self):
        return not self.result.halt and any(VISIBLE.search(text) for _, text in self.written())


def cases(place, seeds):
    options = HIDING_OPTIONS if place.needs_hiding else (*HIDING_OPTIONS, None)
    return [Case(seed, option) for seed in seeds for option in options]


def trial(place, case, rules=None):
    messages = list(place.messages(case))
    rules = rules or case.rules(place.format)
    records = [
        record_of(key, value, encode_headers([(n.encode(), v) for n, v in headers]), 1000)
        for key, value, headers, *_ in messages
    ]
    cuts = [at for at in range(1, len(records)) if case.rng.random() < 0.3]
    return Trial(case, rules, messages, sift(rules, records, case.topic, cuts))


def check(place, seeds):
    trials = [trial(place, case) for case in cases(place, seeds)]

    for each in trials:
        assert not each.leaks(), f"under {json.dumps(each.rules)}"
    # A halt leaks nothing, so a sieve that always halted would pass without this.
    halts = {each.result.halt.cause for each in trials if each.result.halt}
    assert not place.flows or sum(each.flowed() for each in trials) > len(trials) / 2, halts


@pytest.mark.parametrize("name", PLACES)
def test_no_secret_comes_out(name):
    check(PLACES[name], range(SEEDS))


@pytest.mark.soak
@pytest.mark.parametrize("name", PLACES)
def test_no_secret_comes_out_on_many_seeds(name):
    check(PLACES[name], range(SEEDS, 200))


@pytest.mark.parametrize("name", [name for name, place in PLACES.items() if place.flows])
def test_the_search_finds_the_secret_when_nothing_hides_it(name):
    place = PLACES[name]
    for case in cases(place, range(1)):
        hiding_nothing = {"topics": {case.topic: {"format": place.format}}}

        assert trial(place, case, hiding_nothing).leaks() or case.option is None
