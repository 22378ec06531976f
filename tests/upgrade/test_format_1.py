"""What users stored with the first release opens whole. `tests/data/README.md` has the samples."""

import asyncio
import json
import sys
from base64 import b64decode
from pathlib import Path
from uuid import UUID

import pytest
from aiokafka import AIOKafkaConsumer, TopicPartition
from confluent_kafka import TopicCollection
from ruamel.yaml import YAML

from tests.recorded import DATA, ROOT, capture
from tests.servers.client import as_message
from tests.servers.processes import run
from tests.servers.service import CDC_SIEVE
from tests.upgrade.summary import sifted, summary

SAMPLES = DATA / "format-1"
OFFSETS = json.loads((SAMPLES / "offsets.json").read_text())


def lines_of(name):
    return [json.loads(line) for line in (SAMPLES / name).read_text().splitlines()]


OUTPUTS = {(line.pop("rules"), line.pop("capture")): line for line in lines_of("outputs.jsonl")}
CAPTURES = sorted(path.name.split(".")[0] for path in (DATA / "captures").glob("*.jsonl.xz"))
EXAMPLES = {
    "rules.yaml": "config-rules.yaml",
    "flink-downstream.yaml": "config-flink-downstream.yaml",
    "functions/rules.yaml": "config-functions.yaml",
    "kubernetes.yaml": "config-kubernetes.yaml",
}


@pytest.fixture(autouse=True)
def _own_functions(monkeypatch):
    """Two folders hold a module of this name, and a process imports only one."""
    elsewhere = [folder for folder in sys.path if not Path(folder, "shop_filters.py").exists()]
    monkeypatch.setattr(sys, "path", elsewhere)
    monkeypatch.delitem(sys.modules, "shop_filters", raising=False)
    yield
    sys.modules.pop("shop_filters", None)


@pytest.mark.parametrize("rules", sorted(path.name for path in SAMPLES.glob("rules/*.yaml")))
def test_a_rules_file_writes_what_it_did(rules):
    recorded = {name: line for (file, name), line in OUTPUTS.items() if file == rules}

    assert recorded
    assert {name: summary(SAMPLES / "rules" / rules, name) for name in recorded} == recorded


def test_a_file_of_test_cases_still_passes():
    cases = SAMPLES / "rules.tests.yaml"

    printed = run([*CDC_SIEVE, "test", SAMPLES / "rules/config-rules.yaml", cases])

    assert printed.endswith(f"{len(YAML(typ='safe').load(cases))} passed, 0 failed\n")


@pytest.mark.parametrize("example", EXAMPLES)
def test_no_capture_meets_a_new_halt_under_todays_examples(example, tmp_path):
    rules = ROOT / "config" / example
    if example == "kubernetes.yaml":
        text = next(YAML(typ="safe").load_all(rules))["data"]["rules.yaml"]
        (rules := tmp_path / "rules.yaml").write_text(text)

    for name in CAPTURES:
        # Where there is no sample, there may be no halt.
        earlier = OUTPUTS.get((EXAMPLES[example], name), {"halts": {}})["halts"]
        assert sifted(rules, name)[1].items() <= earlier.items(), name


def test_no_example_is_left_out():
    config = ROOT / "config"
    texts = {str(path.relative_to(config)): path.read_text() for path in config.rglob("*.yaml")}

    assert {name for name, text in texts.items() if "topics:" in text} == EXAMPLES.keys()


def hexadecimal(topic_id):
    return UUID(bytes=b64decode(f"{topic_id}==")).hex


def commit_samples(kafka, group, topic, topic_id):
    """A broker picks its own ids, so each note gets those in place of the recorded ones."""
    recorded = OFFSETS["cluster_id"], hexadecimal(OFFSETS["topic_id"])
    actual = kafka.admin.list_topics().cluster_id, hexadecimal(topic_id)
    offsets = {}
    for each in OFFSETS["offsets"]:
        note = each["note"]
        for old, new in zip(recorded, actual, strict=True):
            assert old in note
            note = note.replace(old, new)
        offsets[TopicPartition(topic, each["partition"])] = each["offset"], note

    # Not through confluent-kafka, which ends each note with a NUL.
    async def commit():
        settings = {"group_id": group, "enable_auto_commit": False}
        async with AIOKafkaConsumer(bootstrap_servers=kafka.bootstrap, **settings) as consumer:
            consumer.assign(list(offsets))
            await consumer.commit(offsets)

    asyncio.run(commit())


@pytest.mark.parametrize("recreated", [False, True])
def test_offsets_resume_exactly_unless_the_topic_was_recreated(
    kafka, prefix, start_service, recreated
):
    topic = f"{prefix}.public.orders"
    lines = [line for line in capture(OFFSETS["capture"]) if line["topic"] == OFFSETS["topic"]]
    kafka.create_topic(topic, len(OFFSETS["offsets"]))
    kafka.produce(topic, map(as_message, lines))
    kafka.committed(prefix, topic)  # Waits for the group's coordinator.
    own_id = kafka.admin.describe_topics(TopicCollection([topic]))[topic].result().topic_id
    commit_samples(kafka, prefix, topic, OFFSETS["topic_id"] if recreated else own_id)

    start_service(kafka, f"topics: [{topic}]", group=prefix).wait_until_caught_up(kafka, topic)

    starts = {each["partition"]: 0 if recreated else each["offset"] for each in OFFSETS["offsets"]}
    expected = [each for each in kafka.read(topic) if each.offset >= starts[each.partition]]
    assert [each[:5] for each in kafka.read(f"filtered.{topic}")] == [each[:5] for each in expected]


def test_dead_letters_can_be_sent_through_again(kafka, prefix, start_service):
    """All but the first, which is broken JSON, and comes back with its first headers kept."""
    topic, dead = f"{prefix}-letters", f"{prefix}-again"
    broken, *readable = map(as_message, lines_of("dead-letters.jsonl"))
    kafka.create_topic(topic)
    kafka.produce(topic, [broken, *readable])
    rules = {
        "topics": {topic: {"dead-letter-topic": dead}},
        "tables": {"public.orders": {"where": "id > 0"}},
    }

    start_service(kafka, json.dumps(rules)).wait_until_caught_up(kafka, topic)

    assert len(readable) == 2
    passed, (again,) = kafka.read(f"filtered.{topic}"), kafka.read(dead)
    assert [each.content for each in passed] == [each.content for each in readable]
    assert again[:2] == broken[:2]
    assert again.headers[: len(broken.headers)] == broken.headers


def test_todays_dead_letters_have_every_header_that_those_had(kafka, prefix, start_service):
    topic, dead = f"{prefix}.public.orders", f"{prefix}-dead"
    letters = [as_message(line) for line in lines_of("dead-letters.jsonl")]
    kafka.create_topic(topic)
    kafka.create_topic(f"filtered.{topic}", config={"max.message.bytes": 3000})
    kafka.produce(topic, [each._replace(headers=each.headers[:4]) for each in letters])
    rules = (SAMPLES / "dead-letters.yaml").read_text()
    rules = rules.replace("plain.public.orders", topic).replace("dead-letters", dead)

    start_service(kafka, rules).wait_until_caught_up(kafka, topic)

    for old, new in zip(letters, kafka.read(dead), strict=True):
        expected, headers = dict(old.headers), dict(new.headers)
        expected["__connect.errors.topic"] = topic.encode()
        # The wording of a cause may change.
        for name in "__connect.errors.exception.message", "__connect.errors.exception.stacktrace":
            expected[name] = headers[name]
        assert new[:2] == old[:2]
        assert expected.items() <= headers.items()
