"""Names the group's errors that aiokafka would retry for ever in silence, or leave unnamed."""

from collections.abc import Callable

from cdc_sieve.kafka.codes import Code, error_name, is_retriable
from cdc_sieve.kafka.streaks import Streaks

_ROUTINE = (
    Code.NONE,
    Code.ILLEGAL_GENERATION,
    Code.MEMBER_ID_REQUIRED,
    Code.REBALANCE_IN_PROGRESS,
    Code.UNKNOWN_MEMBER_ID,
)
_EXPLAINED_BY_GROUP = (
    Code.GROUP_AUTHORIZATION_FAILED,
    Code.INCONSISTENT_GROUP_PROTOCOL,
    Code.INVALID_SESSION_TIMEOUT,
)
_FIXES: dict[int, str] = {
    Code.COORDINATOR_NOT_AVAILABLE: "check that __consumer_offsets has leaders, and that the "
    "cluster has as many brokers as offsets.topic.replication.factor",
    Code.GROUP_MAX_SIZE_REACHED: "run fewer replicas, or raise group.max.size",
}


class GroupErrors:
    def __init__(self, warn: Callable[..., None]) -> None:
        self._warn = warn
        self._streaks = Streaks()

    def note(self, group_id: str, request: str, code: int) -> None:
        """Hears of every answer to a request, and reports an error that is final or that lasts."""
        if code in _ROUTINE or code in _EXPLAINED_BY_GROUP:
            self._streaks.succeeded(request)
        elif not is_retriable(code) or self._streaks.keeps_failing(request):
            cause = f"{request} is answered with {error_name(code)}"
            fix = _FIXES.get(code, "see the broker's log")
            self._warn("broker_unusable", group_id, group=group_id, cause=cause, fix=fix)
