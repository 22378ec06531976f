"""The image's health check: exits 0 if the service in this container says that it is healthy.

It runs every few seconds, so it reads its three variables without loading the settings.
"""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPException, HTTPSConnection

TIMEOUT_SECONDS = 5


def _setting(name: str, default: str = "") -> str:
    return os.environ.get(f"SIEVE_HTTP_{name}", "").strip() or default


def _connection() -> HTTPConnection:
    host, port = _setting("HOST", "127.0.0.1"), int(_setting("PORT", "6066"))
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    if not _setting("TLS_CERT_FILE"):
        return HTTPConnection(host, port, TIMEOUT_SECONDS)
    # The certificate names the service as others reach it, and this request holds no secret.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return HTTPSConnection(host, port, timeout=TIMEOUT_SECONDS, context=context)


def main() -> int:
    connection = _connection()
    try:
        connection.request("GET", "/healthz")
        response = connection.getresponse()
        print(response.read().decode())
    except (OSError, HTTPException) as error:
        print(f"no answer from /healthz: {error}")
        return 1
    return 0 if response.status == 200 else 1


if __name__ == "__main__":
    sys.exit(main())
