"""The manual's examples. A block with `title="NAME"` is a file, and a `console` block is run."""

import re
import shlex
import subprocess
import sys

import pytest

from cdc_sieve.rules.loading import load_rules
from tests.recorded import ROOT
from tests.sieve.driving import change, record, sift, sift_capture

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
PROGRAMS = {"cdc-sieve": [sys.executable, "-m", "cdc_sieve"], "python": [sys.executable]}


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def recipe(name):
    (text,) = (text for _, title, text in blocks(ROOT / "docs" / "recipes.md") if title == name)
    return text


def commands(page):
    for language, _, text in blocks(page):
        if language == "console":
            for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, shown = entry.partition("\n")
                yield command, shown


def output_of(command, page, folder):
    if not (folder / "config").exists():
        (folder / "config").symlink_to(ROOT / "config")
    for _, title, text in blocks(page):
        if title and not title.startswith("config/"):
            (folder / title).write_text(text, encoding="utf-8")
    program, *arguments = shlex.split(command)
    done = subprocess.run(
        [*PROGRAMS[program], *arguments],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return done.stdout


@pytest.mark.parametrize(
    ("page", "command", "shown"),
    [
        pytest.param(page, command, shown, id=f"{page.name}: {command}")
        for page in PAGES
        for command, shown in commands(page)
    ],
)
def test_a_command_prints_what_the_page_shows(page, command, shown, tmp_path):
    assert output_of(command, page, tmp_path) == shown


def test_a_shipped_file_is_shown_as_it_is():
    shown = {t: text for page in PAGES for _, t, text in blocks(page) if t.startswith("config/")}
    assert shown
    for title, text in shown.items():
        assert (ROOT / title).read_text(encoding="utf-8").endswith(text)


@pytest.mark.parametrize(
    ("name", "outputs", "operations"),
    [
        ("signups.yaml", {"feeds.signups"}, {"c"}),
        ("archive.yaml", {"archive.users", "archive.orders"}, {"r", "c", "u"}),
        ("masked.yaml", {"analytics.users"}, {"r", "c", "u", "d", None}),
        ("renaming.yaml", {"analytics.users"}, {"r", "c", "u", "d", None}),
        ("tenant.yaml", {"acme.orders", "acme.paid_orders"}, {"r", "c", "u", "d", None}),
        ("tenants.yaml", {"tenant.1.orders", "tenant.2.orders"}, {"r", "c", "u", "d", None}),
        ("jdbc.yaml", {"warehouse.users", "warehouse.orders"}, {"r", "c", "u", "d", "t", None}),
    ],
)
def test_a_recipe_works_on_a_real_stream(name, outputs, operations):
    text = recipe(name)
    result = sift_capture(text, "postgres-schema", only=load_rules(text, name).reads)
    assert result.halt is None
    assert outputs <= {written.topic for written in result.written}
    assert set(result.ops) == operations


def test_the_recipe_for_partitions_writes_each_row_once_and_halts_at_a_new_kind_of_name():
    def snapshot_of(table):
        row = change("r", None, {"id": 1, "status": "PAID", "note": "ring"}, table=table)
        return sift(recipe("partitioned.yaml"), [row], f"shop.public.{table}")

    parent, partition, unforeseen = map(snapshot_of, ["orders", "orders_2027_01", "orders_p3"])

    assert not parent.written and not parent.halt
    assert [each.value["after"]["note"] for each in partition.on("paid.orders")] == ["********"]
    assert unforeseen.halt and not unforeseen.written


def test_the_recipe_for_an_outbox_passes_only_listed_fields_and_no_tombstone():
    events = [
        {"order_id": 1, "kind": "placed", "total": 1500, "card": "4111"},
        {"order_id": 1, "kind": "packed", "address": "1 High Street"},
        {"order_id": 2, "kind": "placed", "total": 20},
    ]
    headers = {"__debezium.context.connectorName": "postgresql", "id": "7"}
    records = [record(event, str(event["order_id"]), headers) for event in events]

    result = sift(recipe("outbox.yaml"), records, "outbox.event.order")

    assert result.halt is None
    assert result.values == [{"order_id": 1, "kind": "placed", "total": 1500}]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor
