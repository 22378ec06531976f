"""By default, output is compressed as its input was."""

from tests.faults.bulk import order
from tests.servers.segments import CODECS, stored_codecs


def test_each_output_has_the_codec_of_its_input(rig, kafka, prefix, start_service):
    topics = {codec: f"{prefix}.{codec}.orders" for codec in CODECS}
    kafka.create_topics(topics.values())
    for codec, topic in topics.items():
        # Compressed, it is within the default limit of both topics.
        padding = 1000 if codec == "none" else 2_000_000
        kafka.produce(topic, [order(padding)], {"compression.type": codec})
    service = start_service(kafka, env={"SIEVE_TOPICS": f"{prefix}.*"})
    service.wait_until_caught_up(kafka, *topics.values())

    for codec, topic in topics.items():
        assert stored_codecs(rig.node, f"filtered.{topic}") == [codec]
        assert kafka.read(f"filtered.{topic}") == kafka.read(topic)
