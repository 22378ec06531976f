"""What is wrong right now, for the status page and the `sieve_problems` metric."""

import math
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, StrEnum
from typing import Final, NamedTuple

# Trouble that lasts is warned of at every retry, and retries are closer together than this.
WARNING_LAPSES_SECONDS: Final = 12


class Severity(StrEnum):
    """Critical means that a sink is wrong, or that some changes do not reach it."""

    CRITICAL = "critical"
    WARNING = "warning"


_CRITICAL, _WARNING = Severity

REBUILD: Final = (
    "rebuild the table's sinks from a new snapshot; one that is loaded over the old rows leaves "
    "those whose deletes were missed"
)
_OWN_GROUP: Final = "its own `SIEVE_GROUP_ID`, with `SIEVE_START_FROM=earliest`"


class Kind(Enum):
    """Worst first. In lower case, a name is the metric's label and, if it is logged, the event."""

    OFFSETS_LOST = _CRITICAL, "Offsets were lost", REBUILD
    STUCK = _CRITICAL, "The agent is stuck", "restart this replica"
    BROKER_UNUSABLE = _CRITICAL, "A broker cannot be worked with", "see the broker's log"
    WAITING_FOR_BROKER = _CRITICAL, "Waiting for Kafka", "the service resumes once Kafka lets it"
    GROUP_SHARED = (
        _CRITICAL,
        "The group is shared with other outputs",
        f"if this is another deployment, give it {_OWN_GROUP}; in a rollout that changes `to`, "
        "this ends with the last old replica",
    )
    PARTITION_HALTED = _CRITICAL, "A partition has halted", ""
    OUTPUT_STALLED = _CRITICAL, "An output has stalled", "check its leader and in-sync replicas"
    INPUT_UNREADABLE = _CRITICAL, "An input cannot be read", "see the broker's log"
    OFFSETS_UNREADABLE = _CRITICAL, "Offsets cannot be read", "see the broker's log"
    COMMIT_FAILED = _CRITICAL, "Offsets cannot be committed", "grant Read on the group and topic"
    INPUT_MISSING = _WARNING, "An input topic is missing", "correct `topics`, or grant Read on it"
    TABLE_ENTRY_UNUSED = (
        _WARNING,
        "A table entry matches nothing",
        "check its spelling; a table that it was meant for is passing without its rules",
    )
    RULES_RELOAD_FAILED = (
        _WARNING,
        "New rules were refused",
        "mend the file; the old rules stay in force, but a restart would exit on it",
    )
    GROUP_OUTPUTS_CHANGED = (
        _WARNING,
        "The group went on with other outputs",
        f"if that was another deployment, give each {_OWN_GROUP}",
    )
    OFFSETS_SKIPPED = (
        _WARNING,
        "Offsets were skipped over",
        f"if sinks need those changes, {REBUILD}",
    )
    RECORDS_FAILED = (
        _WARNING,
        "Bad records were left out",
        "read the cause in the dead letters' headers, or at `record_skipped` in the log",
    )
    OUTPUT_COMPACTED = _WARNING, "An output is compacted", ""
    FIELD_NULLED = (
        _WARNING,
        "Unreadable fields were written as null",
        "correct the column's type, then snapshot the table again",
    )
    NO_OLD_ROW = _WARNING, "An option has no effect without old rows", ""
    TOO_MANY_TABLES = _WARNING, "A renamed column could go unnoticed", ""
    REPLICATION_REFUSED = _WARNING, "An output has less replication than its input", ""
    LAG_GROWING = _WARNING, "The lag is growing", "if a replica uses a whole core, add replicas"
    AGENT_CRASHED = _WARNING, "The agent crashed", "see `agent_crashed` in the log"
    BROKER_UNREACHABLE = _WARNING, "A broker cannot be reached", "check it, and its address"
    REQUEST_TOO_LARGE = _WARNING, "A broker hangs up on large requests", ""
    WRITE_FENCED = (
        _WARNING,
        "A late write was refused",
        "nothing is lost; look for what held this replica or its network up",
    )
    FORMER_OUTPUT_NOT_READ = (
        _WARNING,
        "A former output is not read",
        "to read it all the same, list its exact name under `topics`",
    )
    THROTTLED = _WARNING, "A quota holds the service back", "raise the quota if the lag grows"
    NOT_READY = _WARNING, "Not ready", ""

    def __init__(self, severity: Severity, title: str, fix: str) -> None:
        self.severity = severity
        self.title = title
        self.fix = fix

    @property
    def label(self) -> str:
        return self.name.lower()


# These are warned of once, and are mended in the rules.
LAST_AS_LONG_AS_RULES: Final = (Kind.NO_OLD_ROW, Kind.TOO_MANY_TABLES, Kind.TABLE_ENTRY_UNUSED)
# These are not warned of again, so they stay listed for long enough to be seen.
_NOT_REPEATED: Final = (
    Kind.OUTPUT_COMPACTED,
    Kind.FIELD_NULLED,
    Kind.REPLICATION_REFUSED,
    Kind.REQUEST_TOO_LARGE,
    Kind.WRITE_FENCED,
    Kind.FORMER_OUTPUT_NOT_READ,
)
_LISTED_SECONDS: Final[dict[Kind, float]] = {
    **dict.fromkeys(LAST_AS_LONG_AS_RULES, math.inf),
    **dict.fromkeys(_NOT_REPEATED, 900),
}


class Problem(NamedTuple):
    """`key` names what it is about, such as a topic. No field holds a row value or a secret."""

    key: str
    cause: str
    fix: str


class Problems:
    """The problems that were reported, and have not been cleared or lapsed."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._reported: dict[Kind, dict[str, tuple[Problem, float]]] = {kind: {} for kind in Kind}

    def report(
        self, kind: Kind, key: str, cause: str, fix: str = "", seconds: float = math.inf
    ) -> None:
        self._reported[kind][key] = Problem(key, cause, fix or kind.fix), self._clock() + seconds

    def clear(self, kind: Kind, key: str | None = None) -> None:
        if key is None:
            self._reported[kind].clear()
        else:
            self._reported[kind].pop(key, None)

    def replace(self, kind: Kind, causes: Mapping[str, str], fix: str = "") -> None:
        self.clear(kind)
        for key, cause in causes.items():
            self.report(kind, key, cause, fix)

    def warned(self, event: str, fields: Mapping[str, object]) -> None:
        """A logged warning that is named after a kind is a problem, until it is not repeated."""
        kind = Kind.__members__.get(event.upper())
        # `Status` knows at once when these two begin and end.
        if kind is None or kind in (Kind.INPUT_MISSING, Kind.WAITING_FOR_BROKER):
            return
        subjects = (fields[name] for name in ("topic", "broker", "group") if name in fields)
        key = place(str(next(subjects, "")), fields.get("partition"))
        cause, fix = str(fields.get("cause", "")), str(fields.get("fix", ""))
        pause = fields.get("seconds")
        seconds = WARNING_LAPSES_SECONDS + (pause if isinstance(pause, int | float) else 0)
        self.report(kind, key, cause, fix, _LISTED_SECONDS.get(kind, seconds))

    def drop_lapsed(self) -> None:
        now = self._clock()
        for reported in self._reported.values():
            for key in [key for key, (_, until) in reported.items() if until <= now]:
                del reported[key]

    def current(self) -> Iterator[tuple[Kind, Problem]]:
        self.drop_lapsed()
        for kind, reported in self._reported.items():
            yield from ((kind, problem) for problem, _ in reported.values())


def place(topic: str, partition: object = None) -> str:
    return topic if partition is None else f"{topic}, partition {partition}"
