"""Metrics, probes and the status page, on Faust's web server."""

from collections.abc import Callable, Mapping
from importlib.resources import files

import faust
import msgspec
from faust.web import Request, Response, View
from faust.web.base import BlueprintManager
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from cdc_sieve.worker.overview import overview
from cdc_sieve.worker.status import Status

type Reply = tuple[int, str, bytes]
type Page = Callable[[Status, Mapping[str, str]], Reply]

_SCRIPTS = "status", "chart", "elements", "lists", "problems", "rows"
_HEADERS = {
    "Cache-Control": "no-store",
    # Or a client could send its next request just as its connection's time is up.
    "Connection": "close",
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
}


def add_views(app: faust.App, status: Status) -> None:
    """Serve our pages, in place of those that Faust has of its own."""
    app.web.blueprints = BlueprintManager()
    for path, render in _PAGES.items():
        _add_view(app, path, render, status)


def _add_view(app: faust.App, path: str, render: Page, status: Status) -> None:
    async def get(view: View, request: Request) -> Response:
        code, content_type, body = render(status, request.query)
        return view.bytes(body, status=code, headers={"Content-Type": content_type, **_HEADERS})

    app.page(path, name=path)(get)


def _json(value: object, code: int = 200) -> Reply:
    return code, "application/json", msgspec.json.encode(value)


def _metrics(status: Status, _: object) -> Reply:
    return 200, CONTENT_TYPE_PLAIN_0_0_4, status.exposition()


def _health(status: Status, _: object) -> Reply:
    reason = status.why_unhealthy()
    answer = {
        "healthy": reason is None,
        "reason": reason,
        "waiting_for_broker": status.waiting_for_broker,
    }
    return _json(answer, 200 if reason is None else 503)


def _readiness(status: Status, _: object) -> Reply:
    reason = status.why_not_ready()
    answer = {"ready": reason is None, "reason": reason, "halted": status.halted_partitions()}
    return _json(answer, 200 if reason is None else 503)


def _overview(status: Status, query: Mapping[str, str]) -> Reply:
    return _json(overview(status, query.get("table"), query.get("rules_id")))


def _asset(name: str, content_type: str) -> Page:
    path = files("cdc_sieve.worker") / "page" / name
    return lambda *_: (200, f"{content_type}; charset=utf-8", path.read_bytes())


_PAGES: dict[str, Page] = {
    "/metrics": _metrics,
    "/healthz": _health,
    "/readyz": _readiness,
    "/": _asset("status.html", "text/html"),
    "/status.css": _asset("status.css", "text/css"),
    **{f"/{name}.js": _asset(f"{name}.js", "text/javascript") for name in _SCRIPTS},
    "/status.json": _overview,
}
