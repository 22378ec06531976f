"""Functions between text and bytes, codes, hashes and URLs."""

import hashlib
import re
from binascii import a2b_base64, b2a_base64
from functools import partial
from typing import Final
from urllib.parse import quote_plus, unquote_plus, urlsplit

from cdc_sieve.events.columns.types import ColumnType, Kind
from cdc_sieve.sql.errors import BadValueError
from cdc_sieve.sql.expressions import Operation
from cdc_sieve.sql.functions.signatures import plain, typed
from cdc_sieve.sql.limits import growing
from cdc_sieve.sql.types import BYTES, INT, INTEGERS, STRING, require

_CHARSETS: Final = ("US-ASCII", "ISO-8859-1", "UTF-8", "UTF-16BE", "UTF-16LE", "UTF-16")
_HASHES: Final = ("MD5", "SHA1", "SHA224", "SHA256", "SHA384", "SHA512")
_UNSIGNED: Final = 2**64


def _charset(name: str) -> str:
    if name.upper() not in _CHARSETS:
        raise BadValueError(f"the charset must be one of {', '.join(_CHARSETS)}")
    return name.upper()


def _encode(text: str, charset: str) -> bytes:
    # Java's UTF-16 is big-endian, and Python's is the machine's.
    if charset == "UTF-16":
        return f"\ufeff{text}".encode("UTF-16BE") if text else b""
    return text.encode(charset, "replace")


def _decode(data: bytes, charset: str) -> str:
    if charset == "UTF-16" and not data.startswith((b"\xfe\xff", b"\xff\xfe")):
        charset = "UTF-16BE"
    return data.decode(charset, "replace")


def _digest(algorithm: str, data: bytes) -> str:
    return hashlib.new(algorithm, data, usedforsecurity=False).hexdigest()


def _sha2(data: bytes, bits: int) -> str:
    if bits not in (224, 256, 384, 512):
        raise BadValueError("the length must be 224, 256, 384 or 512")
    return _digest(f"sha{bits}", data)


def _hex(value: ColumnType) -> Operation:
    require(value, (*INTEGERS, Kind.STRING, Kind.BYTES), "an integer, text or bytes")
    if value.kind in INTEGERS:
        return Operation(STRING, lambda number: f"{number % _UNSIGNED:X}")
    to_bytes = str.encode if value.kind is Kind.STRING else None
    return Operation(STRING, growing(2, lambda data: data.hex().upper()), [to_bytes])


def _unhex(text: str) -> bytes | None:
    if not re.fullmatch("[0-9A-Fa-f]*", text):
        return None
    # Flink reads a first digit that has no partner as zero.
    return bytes.fromhex(f"00{text[1:]}" if len(text) % 2 else text)


def _from_base64(data: bytes) -> str:
    try:
        return a2b_base64(data + b"=" * (-len(data) % 4), strict_mode=True).decode(errors="replace")
    except ValueError:
        raise BadValueError("the text is not base64") from None


def _ascii(data: bytes) -> int:
    return int.from_bytes(data[:1], signed=True)


def _url_decode(text: str) -> str | None:
    return None if re.search("%(?![0-9A-Fa-f]{2})", text) else unquote_plus(text)


def _url_part(url: str, part: str, key: str | None = None) -> str | None:
    try:
        split = urlsplit(url)
    except ValueError:
        return None
    finally:
        # Or the last 128 URLs stay in memory, however long they are.
        urlsplit.cache_clear()  # type: ignore[attr-defined]  # its stub hides the cache
    if not split.scheme:
        return None
    if key is not None:
        pairs = (pair.partition("=") for pair in split.query.split("&") if part == "QUERY")
        return next((value for name, equals, value in pairs if equals and name == key), None)
    user, at_sign, host = split.netloc.rpartition("@")
    has_query = "?" in url.partition("#")[0]
    return {
        "PROTOCOL": split.scheme,
        "AUTHORITY": split.netloc,
        "USERINFO": user if at_sign else None,
        "HOST": re.sub(r":\d*$", "", host),
        "PATH": split.path,
        "FILE": f"{split.path}?{split.query}" if has_query else split.path,
        "QUERY": split.query if has_query else None,
        "REF": split.fragment if "#" in url else None,
    }.get(part)


FUNCTIONS: Final = (
    plain("ASCII(bytes)", INT, _ascii, "The first byte as a signed number; 0 if there is none"),
    plain(
        "CHR(integer)",
        STRING,
        lambda code: "" if code < 0 else chr(code % 256),
        "The character with that code, modulo 256",
    ),
    plain("ENCODE(text, charset)", BYTES, _encode, "The text as bytes", charset=_charset),
    plain("DECODE(bytes, charset)", STRING, _decode, "The bytes as text", charset=_charset),
    plain(
        "TO_BASE64(bytes)",
        STRING,
        lambda data: b2a_base64(data, newline=False).decode(),
        "In base64",
    ),
    plain("FROM_BASE64(bytes)", STRING, _from_base64, "The text that the base64 spells"),
    typed("HEX(value)", _hex, "An integer, text or bytes in hexadecimal"),
    plain("UNHEX(text)", BYTES, _unhex, "The bytes that the hexadecimal spells, or NULL"),
    plain("BIN(integer)", STRING, lambda number: f"{number % _UNSIGNED:b}", "In binary"),
    *(
        plain(f"{name}(bytes)", STRING, partial(_digest, name.lower()), "The hash in hexadecimal")
        for name in _HASHES
    ),
    plain("SHA2(bytes, length)", STRING, _sha2, "The SHA-2 hash of so many bits"),
    plain(
        "URL_ENCODE(text)",
        STRING,
        growing(16, lambda text: quote_plus(text, safe="*").replace("~", "%7E")),
        "Encoded as in an HTML form",
    ),
    plain("URL_DECODE(text)", STRING, growing(16, _url_decode), "Decoded, or NULL"),
    plain(
        "PARSE_URL(text, part[, key])",
        STRING,
        growing(16, _url_part),
        "The `'HOST'`, `'PATH'`, `'QUERY'`, `'REF'`, `'PROTOCOL'`, `'FILE'`, `'AUTHORITY'` or "
        "`'USERINFO'`, or one key of the query",
    ),
)
