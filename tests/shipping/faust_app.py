"""A user's own Faust app, on Faust's own Kafka driver, that calls `cdc_sieve.api`."""

import json
import os

import faust

from cdc_sieve.api import Filter, Message

settings = json.loads(os.environ["APP"])
rules = Filter.from_file("rules.yaml")
app = faust.App(
    settings["id"],
    broker=f"kafka://{settings['broker']}",
    key_serializer="raw",
    value_serializer="raw",
    topic_disable_leader=True,
    broker_commit_interval=0.2,
)


@app.agent(app.topic(settings["topic"], allow_empty=True))
async def sieve(stream):
    async for event in stream.events():
        record = event.message
        message = Message(record.topic, record.key, record.value, record.headers)
        for output in rules.apply(message._replace(partition=record.partition)):
            sent = await app.send(output.topic, output.key, output.value, headers=[*output.headers])
            await sent
