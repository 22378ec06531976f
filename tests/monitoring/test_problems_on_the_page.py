"""Real trouble on a real broker, from its cause to the browser."""

import json
import re

from confluent_kafka import TopicPartition
from playwright.sync_api import expect

UPDATE = json.dumps({"op": "u", "after": {"id": 1}, "source": {"table": "orders"}}).encode()


def cards(page):
    return page.locator("#problems article")


def test_every_problem_shows_at_once_and_the_worst_first(kafka, prefix, start_service, open_page):
    orders, users = topics = [f"{prefix}.public.{table}" for table in ("orders", "users")]
    kafka.create_topics(topics)
    kafka.produce(orders, [(b"1", UPDATE)])
    rules = {
        "topics": [*topics, f"{prefix}.public.prodcts"],
        "tables": {
            "orders": {"ignore-changes": []},
            "public.uesrs": {"skipped.operations": "d"},
            "pubilc.*": {"skipped.operations": "d"},
            "*": {},
        },
    }
    service = start_service(kafka, json.dumps(rules))
    service.wait_until_caught_up(kafka, orders)
    service.stop()
    kafka.produce(orders, [(b"1", UPDATE)] * 10)
    kafka.produce(users, [(b"1", b"{broken")])
    (deleted,) = kafka.admin.delete_records([TopicPartition(orders, 0, 8)]).values()
    deleted.result()
    service.start()
    page = open_page(service.wait_until_ready())
    service.rules_file.write_text("tables: [")

    expected = [
        f"Offsets were lost.*{orders}, partition 0.*removed 7 offsets.*rebuild",
        f"A partition has halted.*{users}, partition 0, offset 0",
        "An input topic is missing.*public.prodcts",
        r"A table entry matches nothing.*2 cases.*pubilc\.\*public.uesrs",
        "New rules were refused",
        f"An option has no effect.*{orders}",
    ]
    expect(cards(page)).to_have_text([re.compile(text) for text in expected])
    expect(page.locator("#state")).to_have_text("Offsets were lost, and 5 more problems")
    expect(page.locator("#state")).to_have_class("state critical")


def test_a_shared_group_is_not_green_and_its_fix_loses_no_row(
    kafka, prefix, start_service, open_page
):
    kafka.create_topic(prefix, partitions=4)
    kafka.produce(prefix, [(b"%d" % key, UPDATE) for key in range(100)])
    rules = f"topics: {{{prefix}: {{to: {prefix}-%s}}}}"
    start_service(kafka, rules % "first", group=prefix).wait_until_caught_up(kafka, prefix)
    second = start_service(kafka, rules % "second", {"SIEVE_START_FROM": "latest"}, group=prefix)
    page = open_page(second)
    advice = "its own SIEVE_GROUP_ID, with SIEVE_START_FROM=earliest"
    expect(cards(page)).to_have_text([re.compile(f"shared.*{prefix}.*{advice}")])
    expect(page.locator("#state")).to_have_class("state critical")

    second.stop()
    second = start_service(kafka, rules % "second", {"SIEVE_START_FROM": "earliest"})
    second.wait_until_caught_up(kafka, prefix)
    assert [len(kafka.read(f"{prefix}-{name}")) for name in ("first", "second")] == [100, 100]
