"""Changing a topic's settings while it is in use."""

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from tests.servers.waiting import wait_for


def set_topic_config(kafka, topic, config):
    wanted = {name: str(value) for name, value in config.items()}
    entries = [
        ConfigEntry(name, value, incremental_operation=AlterConfigOpType.SET)
        for name, value in wanted.items()
    ]
    resource = ConfigResource("topic", topic, incremental_configs=entries)
    kafka.admin.incremental_alter_configs([resource])[resource].result()
    wait_for(lambda: wanted.items() <= kafka.topic_config(topic).items(), "the new settings")
