"""What a missing output takes over from its input: its settings and its replication."""

from typing import Final, NamedTuple

from cdc_sieve.kafka.configs import CLEANUP, MIN_IN_SYNC, Config

BROKERS_CHOICE: Final = -1


class Need(NamedTuple):
    """Why an output is wanted. A log holds dead letters or dropped records.

    Neither a log nor an output that several tables may share is created compacted, as equal keys
    would erase each other.
    """

    input_topic: str
    is_log: bool
    is_shared: bool = False


class Layout(NamedTuple):
    replicas: int
    settings: dict[str, str]


def layouts(
    need: Need, model: Config, replicas: int, default_replicas: int, brokers: int
) -> list[Layout]:
    """The ways to create the output, best first: a cluster may refuse the earlier ones.

    `replicas` is the input's count, and `default_replicas` the least that the broker would choose.
    """
    settings = {name: value for name, value in model.overrides.items() if name != MIN_IN_SYNC}
    if need.is_log or need.is_shared:
        settings[CLEANUP] = "delete"
    if need.is_shared and not need.is_log and "delete" not in model.values.get(CLEANUP, "delete"):
        # The input keeps each key for ever, and its old timestamps would expire here at once.
        settings |= {"retention.ms": "-1", "retention.bytes": "-1"}

    def with_minimum(count: int) -> dict[str, str]:
        if MIN_IN_SYNC not in model.overrides:
            return settings
        minimum = max(int(each.get(MIN_IN_SYNC, 1)) for each in (model.overrides, model.defaults))
        return settings | {MIN_IN_SYNC: str(min(minimum, max(count, 1)))}

    best = replicas if replicas > default_replicas else BROKERS_CHOICE
    found = [Layout(best, with_minimum(replicas)), Layout(best, settings)]
    if best > brokers:
        found.append(Layout(brokers, with_minimum(brokers)))
    found.append(Layout(BROKERS_CHOICE, settings))
    return [layout for index, layout in enumerate(found) if layout not in found[:index]]
