"""One service is given a secret in every place, each as a table and a topic of its own."""

import json

import pytest

from tests.sieve.secret_cases import FILTERED, HIDDEN, VISIBLE, Case
from tests.sieve.secret_places import PLACES

ENVIRONMENT = {"SIEVE_MASK_KEY": "pepper", "SIEVE_LOG_LEVEL": "debug"}
PAGES = ("/", "/status.json", "/metrics", "/healthz", "/readyz")


def inputs_and_rules(option, prefix):
    rules = {"topics": {}, "defaults": {"to": f"{prefix}-out"}, "tables": {}}
    inputs = {}
    for number, place in enumerate(PLACES.values()):
        if option or not place.needs_hiding:
            case = Case(number, option, prefix, table=f"people{number}x")
            inputs[case.topic] = list(place.messages(case))
            own = case.rules(place.format, layers=("entry", "route"))
            rules["topics"] |= own["topics"]
            rules["tables"] |= own["tables"]
    return inputs, rules


@pytest.mark.parametrize("option", ["hash", "column.include.list", None])
def test_no_secret_is_in_the_topics_log_or_pages(option, kafka, prefix, start_service):
    inputs, rules = inputs_and_rules(option, prefix)
    kafka.create_topics(list(inputs))
    for topic, messages in inputs.items():
        kafka.produce(topic, messages, {"enable.idempotence": False, "linger.ms": 0})
    service = start_service(kafka, json.dumps(rules), ENVIRONMENT, wait=False)

    def halted_once_done():
        ready = service.get("/readyz")
        halted = {each["topic"] for each in ready.json()["halted"]} if ready.status else set()
        return halted if halted and kafka.caught_up(service.group, *inputs.keys() - halted) else ()

    assert len(service.wait_for(halted_once_done, "every topic to end or halt")) < len(inputs) / 2
    output, side = (repr(kafka.read(f"{prefix}-{name}")).encode() for name in ("out", "side"))
    assert VISIBLE.search(output) and VISIBLE.search(side)
    # Either every table hides and some filter, or every table filters and none hides.
    assert not (HIDDEN.findall(output + side) if option else FILTERED.findall(output))
    pages = [service.get(path) for path in PAGES]
    assert {page.status for page in pages} <= {200, 503}
    assert service.stop() == 0
    assert service.logged(event="partition_halted")
    shown = repr([*pages, service.log()]).encode()
    assert not HIDDEN.findall(shown) + FILTERED.findall(shown) + VISIBLE.findall(shown)
