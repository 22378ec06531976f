"""Arguments: brokers, group, input topic, output topic, task, "plain" or "schema"."""

import gc
import sys
import time

from confluent_kafka import Consumer, Producer

from bench.peers.tasks import TASKS

COMMIT_SECONDS = 5


def main(brokers: str, group: str, source: str, output: str, name: str, wrapping: str) -> None:
    task = TASKS[name](wrapping == "schema")
    consumer = Consumer(
        {
            "bootstrap.servers": brokers,
            "group.id": group,
            "auto.offset.reset": "earliest",
            "enable.auto.commit": False,
            # The default waits a second whenever the queue of fetched records is full.
            "fetch.queue.backoff.ms": 5,
            "queued.max.messages.kbytes": 16384,
        }
    )
    producer = Producer(
        {
            "bootstrap.servers": brokers,
            "enable.idempotence": True,
            "delivery.report.only.error": True,
            "linger.ms": 20,
            "queue.buffering.max.messages": 0,
        }
    )
    consumer.subscribe([source])
    gc.disable()
    produce = producer.produce
    commit_at = time.monotonic() + COMMIT_SECONDS
    while True:
        messages = consumer.consume(1000, 0.05)
        for message in messages:
            for value in task(message.value()):
                key, partition = message.key(), message.partition()
                produce(output, value, key, partition, headers=message.headers())
        producer.poll(0)
        if messages and time.monotonic() > commit_at:
            producer.flush()
            consumer.commit()
            commit_at = time.monotonic() + COMMIT_SECONDS


if __name__ == "__main__":
    main(*sys.argv[1:])
