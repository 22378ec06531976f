"""HTTP requests whose failure is an answer, for polling a server that may not be up yet."""

import json
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

_DIRECT = build_opener(ProxyHandler({}))


class Response(NamedTuple):
    status: int | None
    text: str

    def json(self):
        return json.loads(self.text)


def request(url, method="GET", body=None, timeout=10):
    """`body` is JSON text. With no answer, the status is None and the text says why."""
    data = None if body is None else body.encode()
    prepared = Request(url, data, {"Content-Type": "application/json"}, method=method)
    try:
        with _DIRECT.open(prepared, timeout=timeout) as response:
            return Response(response.status, response.read().decode())
    except HTTPError as refusal:
        return Response(refusal.code, refusal.read().decode())
    except OSError as error:
        return Response(None, str(error))
