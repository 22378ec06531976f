"""One real service with traffic, a halt and a bad record, as Prometheus and a browser see it."""

import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect
from ruamel.yaml import YAML

from tests.recorded import ROOT, capture
from tests.servers.client import as_message
from tests.servers.http import request
from tests.servers.ports import HOST, free_port
from tests.servers.processes import Process, require, run
from tests.servers.service import Service

DASHBOARD = json.loads((ROOT / "config/grafana/dashboards/cdc-sieve.json").read_text("utf-8"))
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
MARKUP = "<img src=x onerror=alert(1)>"
RULES = """
topics: watched.public.*
tables:
  public.users:
    skipped.operations: u,d
    dead-letter-topic: watched-dead-letters
  public.orders:
    before-image: full
    routes:
      archive: {to: watched-archive, skipped.operations: d}
      paid: {to: watched-paid, where: status = 'PAID'}
"""


def events_of(table):
    return [as_message(at) for at in capture("postgres-plain") if at["topic"].endswith(table)]


@pytest.fixture(scope="module")
def service(kafka, tmp_path_factory):
    topics = kafka.load_capture("postgres-plain", "watched")
    row = events_of("users")[0]
    renamed = row.value.replace(b'"table":"users"', f'"table":"{MARKUP}"'.encode())
    kafka.produce("watched.public.users", [(b"1", b"{broken")])
    kafka.produce("watched.public.all_types", [(row.key, renamed)])
    kafka.produce("watched.public.products", [(b"1", b"{ann@example.com")])
    with Service(kafka.bootstrap, tmp_path_factory.mktemp("service"), RULES) as service:
        service.wait_until_ready()
        recorded = sum(len(topics[topic]) for topic in topics if ".public." in topic)
        service.wait_for(
            lambda: service.metric("sieve_events_consumed_total") == recorded + 2, "every event"
        )
        service.wait_for(lambda: service.metric("sieve_partition_halted"), "the halt")
        yield service


@pytest.fixture(scope="module")
def prometheus(service, tmp_path_factory):
    """Asks a Prometheus that has the shipped configuration, but for the address and the pace."""
    folder, address = tmp_path_factory.mktemp("prometheus"), f"{HOST}:{free_port()}"
    config = YAML(typ="safe").load(ROOT / "config" / "prometheus.yml")
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(ROOT / "config" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [f"{HOST}:{service.port}"]}]
    (folder / "config.yml").write_text(json.dumps(config))
    command = [require("prometheus"), "--config.file=config.yml", "--storage.tsdb.path=data"]
    with Process([*command, f"--web.listen-address={address}"], folder / "log", cwd=folder) as it:

        def query(expression):
            answer = request(f"http://{address}/api/v1/query?{urlencode({'query': expression})}")
            assert answer.status != 400, answer.text
            return answer.json()["data"]["result"] if answer.status == 200 else []

        it.wait_for(lambda: query("sum_over_time(up[1m]) >= 2"), "two scrapes")
        it.query = query
        yield it


@pytest.fixture
def page(open_page, service):
    return open_page(service)


def test_promtool_finds_no_fault_in_the_metrics(service):
    text = service.get("/metrics").text
    assert 'action="dead-letter"' in text
    assert run([require("promtool"), "check", "metrics"], input=text) == ""


def test_every_dashboard_query_returns_numbers(kafka, prometheus):
    # Quantiles of a rate are NaN until there is traffic between two scrapes.
    kafka.produce("watched.public.page_views", events_of("page_views"))
    assert len(QUERIES) > 15
    for query in QUERIES:
        filled = query.replace("$__rate_interval", "5m").replace("$table", ".*")
        prometheus.wait_for(lambda filled=filled: prometheus.query(f"({filled}) >= 0"), filled)


def test_the_halt_and_the_dead_letter_raise_their_alerts_and_no_other(prometheus):
    def raised():
        return {alert["metric"]["alertname"] for alert in prometheus.query("ALERTS")}

    expected = {"SievePartitionHalted", "SieveDeadLetters"}
    prometheus.wait_for(lambda: raised() == expected, f"just {expected}")


def test_the_page_shows_each_routes_counts_and_reasons(page, service):
    cells = page.locator("#routes tr.route", has_text="paid").locator("td")
    labels = {"table": "shop.public.orders", "route": "paid"}
    kept = service.metric("sieve_events_forwarded_total", **labels)
    dropped = service.metric("sieve_events_dropped_total", **labels)
    assert kept and dropped
    expect(cells.nth(4)).to_have_text(f"{kept:.0f}")
    expect(cells.nth(5)).to_have_text(f"{dropped:.0f}")
    expect(cells.nth(7)).to_contain_text("outside where")
    expect(page.locator("#routes tr", has_text="users")).to_contain_text("dead-lettered1")
    expect(page.locator("#rules tr", has_text="watched-paid")).to_contain_text("status = 'PAID'")


def test_the_page_explains_a_halt_without_quoting_the_record(page):
    offset = len(events_of("products"))
    halt = page.locator("#problems")
    expect(halt).to_contain_text(f"products, partition 0, offset {offset}")
    expect(halt).to_contain_text(re.compile("Cause.*JSON.*Fix.*dead-letter-topic"))
    expect(page.locator("#topics tr", has_text="products").locator("td").last).to_have_text("1")
    assert "example.com" not in page.content()


def test_a_table_name_is_shown_as_text(page):
    expect(page.locator("#routes")).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


def test_the_page_follows_new_events_by_itself(kafka, page, service):
    cells = page.locator("#routes tr", has_text="order_items").locator("td")
    topic = "watched.public.order_items"
    expect(cells.nth(2)).to_have_text("0")

    def shows_a_rate():
        kafka.produce(topic, events_of("order_items"))
        return cells.nth(2).text_content() != "0"

    service.wait_for(shows_a_rate, "a rate on the page")
    expect(cells.nth(4)).to_have_text(f"{len(kafka.read(topic)):,}")


def test_the_page_shows_refused_rules_until_they_are_mended(page, service):
    service.rules_file.write_text(RULES.replace("u,d", "u,delte"))
    expect(page.locator("#problems")).to_contain_text("did you mean 'delete'?")
    service.rules_file.write_text(RULES.replace("u,d", "u,d,r"))
    expect(page.locator("#rules tr", has_text="users")).to_contain_text("snapshot")
    expect(page.locator("#problems")).not_to_contain_text("refused")


def test_the_page_recovers_once_the_service_answers_again(page):
    expect(page.locator("#state")).to_contain_text("A partition has halted")
    page.context.set_offline(True)
    expect(page.locator("#state")).to_have_text("No answer from the service")
    page.context.set_offline(False)
    expect(page.locator("#state")).to_contain_text("A partition has halted")
    expect(page.locator("#stale")).to_be_hidden()
