"""The page of a healthy service with hundreds of tables, as an operator uses it."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

from tests.servers.service import Service

TABLES = 300
BUSY = "shop.public.table_with_quite_a_long_name_123"
RULES = """
topics: paged.all
tables:
  public.orders:
    routes:
      inserts: {to: paged-inserts, skipped.operations: 'u,d'}
      updates: {to: paged-updates, skipped.operations: 'c,d'}
"""
NO_ANSWER = "No answer from the service"


def event(table, op="c"):
    source = {"connector": "postgresql", "db": "shop", "schema": "public", "table": table}
    before, after = (None if op == absent else {"id": 1} for absent in "cd")
    value = {"before": before, "after": after, "op": op, "source": source}
    return b'{"id":1}', json.dumps(value).encode()


@pytest.fixture(scope="module")
def service(kafka, tmp_path_factory):
    events = [event(f"table_with_quite_a_long_name_{number}") for number in range(1, TABLES)]
    events += [event(BUSY.split(".")[-1])] * 200
    events += [event("orders", op) for op in "cuud" * 25]
    kafka.create_topic("paged.all")
    kafka.produce("paged.all", events)
    with Service(kafka.bootstrap, tmp_path_factory.mktemp("service"), RULES) as service:
        service.wait_until_ready()

        def charted():
            return sum(step[2] for step in service.get("/status.json").json()["traffic"]["steps"])

        service.wait_for(lambda: charted() == len(events), "every event to be charted")
        yield service


@pytest.fixture
def page(open_page, service):
    page = open_page(service)
    expect(page.locator("#state")).to_have_text("Running")
    return page


def names(page):
    return page.locator("#routes tr.table button")


def test_an_event_is_kept_once_however_many_routes_its_table_has(page):
    expect(page.locator("#consumed")).to_have_text("599")
    expect(page.locator("#share")).to_have_text("96%")
    page.fill("#search", "orders")
    rows = page.locator("#routes tr")
    expect(rows.locator(".share")).to_have_text(["75%", "25%", "50%"])
    expect(rows.locator("td:nth-child(6)")).to_have_text(["25", "75", "50"])


def test_a_long_list_is_cut_short_and_a_search_reaches_all_of_it(page):
    expect(names(page)).to_have_count(50)
    page.fill("#search", "NAME_299 shop")
    expect(names(page)).to_have_text([re.compile("name_299$")])
    page.fill("#search", "no such table")
    expect(page.locator("#routes")).to_have_text("Nothing fits the search.")
    page.fill("#search", "")
    page.get_by_text(f"Show all {TABLES}").click()
    expect(names(page)).to_have_count(TABLES)


def test_a_heading_sorts_either_way_and_the_order_outlives_a_refresh(page):
    expect(names(page).nth(2)).to_have_text(re.compile("name_2$"))
    page.get_by_role("button", name=re.compile("^Kept")).click()
    expect(names(page).first).to_have_text(BUSY)
    for _ in range(2):
        page.get_by_role("button", name="Share kept").click()
    expect(page.locator("#about")).not_to_have_text(page.text_content("#about"))
    expect(names(page).first).to_have_text("shop.public.orders")


def test_the_chart_has_what_came_before_the_page_opened_overall_and_for_a_table(page):
    def heights():
        areas = (page.locator(f"#chart path.{name}") for name in ("events", "kept", "failed"))
        return [area.evaluate("area => area.getBBox().height") for area in areas]

    events, kept, failed = heights()
    assert (kept / events, failed) == (pytest.approx(0.96, abs=0.05), 0)
    page.get_by_role("button", name="shop.public.orders").click()
    expect(page.locator("#charted")).to_have_text("shop.public.orders")
    events, kept, _ = heights()
    assert kept / events == pytest.approx(0.75, abs=0.01)
    page.get_by_role("button", name="All tables").click()
    expect(page.locator("#charted")).to_have_text("all tables")


def test_a_lag_that_is_unknown_is_not_shown_as_zero(page):
    def forget_lag(route):
        status = route.fetch().json()
        status["topics"][0]["lag"] = None
        route.fulfill(json=status)

    expect(page.locator("#lag")).to_have_text("0")
    page.route("**/status.json*", forget_lag)
    expect(page.locator("#lag")).to_have_text("unknown")
    expect(page.locator("#topics td").last).to_have_text("unknown")
    page.unroute_all(behavior="wait")


def test_yaml_in_a_fix_keeps_its_own_backticks(page, service):
    line = "column.exclude.list: ['`address`.`street`']"
    cases = [{"key": "", "cause": "the `address` changed", "fix": f"write `{line}`"}]
    problem = {"kind": "partition_halted", "severity": "critical", "title": "Halt", "cases": cases}
    status = service.get("/status.json").json() | {"problems": [problem]}
    page.route("**/status.json*", lambda route: route.fulfill(json=status))
    expect(page.locator("#problems")).to_contain_text(line)
    expect(page.locator("#problems code")).to_have_text(["address"])


@pytest.mark.parametrize("width", [320, 390, 768, 900])
def test_every_figure_is_on_a_narrow_screen(open_page, service, width):
    page = open_page(service, viewport={"width": width, "height": 700})
    expect(names(page)).to_have_count(50)
    edges = page.locator("dd, #chart svg, th.number, td.number, .name, code").evaluate_all(
        "all => all.map((one) => one.getBoundingClientRect().right)"
    )
    assert 0 < min(edges) <= max(edges) <= width
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(
    ("status", "body", "why"),
    [
        (502, '{"error": "bad gateway"}', "HTTP 502"),
        (200, '{"message": "sign in"}', "not a status"),
        (200, "<h1>Sign in</h1>", "not a status"),
        (200, None, "A cache repeats an old answer"),
    ],
)
def test_a_proxys_answer_never_passes_for_the_services(page, service, status, body, why):
    body = body or service.get("/status.json").text
    page.route("**/status.json*", lambda route: route.fulfill(status=status, body=body))
    expect(page.locator("#stale")).to_contain_text(why)
    expect(page.locator("#state")).to_have_text(NO_ANSWER)


def test_the_figures_of_a_hung_process_are_marked_within_five_seconds(open_page, service):
    page = open_page(service, has_own_clock=True)
    expect(page.locator("#state")).to_have_text("Running")
    service.signal(signal.SIGSTOP)
    try:
        page.clock.run_for(4999)
        expect(page.locator("#state")).to_have_text(NO_ANSWER)
        expect(page.locator("#stale")).to_contain_text("The figures below are from")
        expect(page.locator("main")).to_have_class("stale")
    finally:
        service.signal(signal.SIGCONT)
