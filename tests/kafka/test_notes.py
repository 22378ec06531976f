import pytest

from cdc_sieve.kafka.destinations import Destinations
from cdc_sieve.kafka.fencing import MOST_FENCES, Fence
from cdc_sieve.kafka.notes import MOST_OUTPUTS, Note, decode_note, digest, encode_note
from cdc_sieve.rules.loading import load_rules

CLUSTER = "c2lldmUtdGVzdC1rYWZrYQ"
TOPIC_ID = f"{CLUSTER}/{'ab' * 16}"


def destinations(to, topics="'shop.*'"):
    return Destinations(load_rules(f"topics: [{topics}]\ndefaults: {{to: '{to}'}}", "rules"))


def test_the_first_versions_note_is_read():
    assert decode_note(TOPIC_ID) == Note(1, TOPIC_ID)


def test_the_first_version_cannot_take_a_note_for_another_topics_id():
    assert not encode_note(Note(topic_id=TOPIC_ID)).startswith(f"{CLUSTER}/")


def test_a_note_of_version_2_is_read_whole():
    text = (
        '{"version":2,"topic_id":"c/t","leader_epoch":3,"past_end":9,"group":"g",'
        '"fences":[[7,4096,2]],"outputs":["o"],"written":["w","old.*"],"columns":"abc"}'
    )
    note = Note(2, "c/t", 3, 9, "g", (Fence(7, 4096, 2),), ("o",), ("w", "old.*"), "abc")
    assert (decode_note(text), encode_note(note)) == (note, text)


def test_fields_of_a_later_release_are_passed_over():
    assert decode_note('{"version":2,"columns":"abc","new":[1]}').columns == "abc"


@pytest.mark.parametrize("text", ["", "by hand", "{", '{"fences":3}', "[1]"])
def test_other_programs_metadata_is_an_empty_note(text):
    assert decode_note(text) == Note()


def test_the_largest_note_fits_a_default_broker_and_keeps_its_newest_outputs():
    written = tuple(digest(str(number)) for number in range(1000))
    largest = Note(
        topic_id=f"{'c' * 45}/{'t' * 32}",
        leader_epoch=2**31 - 1,
        past_end=2**63 - 1,
        group=digest("group"),
        fences=(Fence(2**63 - 1, 32767, 30_000),) * MOST_FENCES,
        outputs=written[:MOST_OUTPUTS],
        written=written,
        columns="c" * 3000,
    )
    text = encode_note(largest)
    kept = decode_note(text)
    assert len(text) <= 4096
    assert (kept.columns, kept.fences) == (largest.columns, largest.fences)
    assert kept.written == written[: len(kept.written)] and len(kept.written) > 32


def test_a_topic_that_was_written_to_is_read_only_by_its_exact_name():
    written = destinations("{topic}.old").extended((), ["shop.a.old", "shop.b.old"])
    later = destinations("{topic}.new", "'shop.*', shop.b.old")
    assert later.learn(written) and not later.learn(written)
    names = "shop.a.old", "shop.b.old", "shop.c.old", "shop.a"
    assert list(filter(later.is_former_output, names)) == ["shop.a.old"]


def test_a_template_stands_in_for_very_many_outputs():
    names = [f"shop.t{number}.old" for number in range(5000)]
    written = destinations("shop.{table}.old").extended((), names)
    later = destinations("{topic}.new")
    later.learn(decode_note(encode_note(Note(written=written, columns="c" * 3000))).written)
    assert all(map(later.is_former_output, names))
    assert not later.is_former_output("shop.orders")
