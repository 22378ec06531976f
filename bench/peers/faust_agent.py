"""Arguments: brokers, group, input topic, output topic, task, "plain" or "schema"."""

import asyncio
import sys
from typing import Any

import faust
import uvloop

from bench.peers.tasks import TASKS


def main(brokers: str, group: str, source: str, output: str, name: str, wrapping: str) -> None:
    task = TASKS[name](wrapping == "schema")
    loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    app = faust.App(
        group,
        broker=f"kafka://{brokers}",
        web_enabled=False,
        topic_disable_leader=True,
        key_serializer="raw",
        value_serializer="raw",
        producer_linger=0.02,
        producer_max_batch_size=512 << 10,
        broker_max_poll_records=1000,
    )
    kept = app.topic(output, allow_empty=True)

    @app.agent(app.topic(source, allow_empty=True))
    async def sift(stream: Any) -> None:
        async for event in stream.events():
            message = event.message
            for value in task(message.value):
                await kept.send(
                    key=message.key,
                    value=value,
                    partition=message.partition,
                    headers=list(message.headers),
                )

    faust.Worker(app, loop=loop, loglevel="warning").execute_from_commandline()


if __name__ == "__main__":
    main(*sys.argv[1:])
