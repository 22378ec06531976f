"""Each place where a producer puts a column's value, as a function from a case to its messages.

The shapes are model-written, after the producers' documentation and source.
"""

import json
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tests.sieve.secret_cases import HIDDEN, Change, schema_of

ENVELOPE, CANAL, FLAT = "debezium-json", "canal-json", "json"


class Place(NamedTuple):
    """`flows` is false where a halt is the only safe answer, as for a secret in a key."""

    format: str
    messages: Callable
    flows: bool = True
    needs_hiding: bool = False


def _source(case, connector, **more):
    schema = {"schema": "public"} if connector in ("postgresql", "oracle", "sqlserver") else {}
    table = {"collection" if connector == "mongodb" else "table": case.table}
    db = "shop" if schema else "public"
    return {"connector": connector, "name": case.prefix, "db": db, **schema, **table} | more


def _envelope(case, change, source, defaults=None, **more):
    value = {"before": change.before, "after": change.after, "source": source, "op": change.op}
    value |= {"ts_ms": 1} | more
    schema = schema_of(value | {"before": change.row, "after": change.row})
    for image in schema["fields"][:2]:
        _give_defaults(image, defaults or {})
    return case.converted(value, schema)


def _give_defaults(struct, defaults):
    for field in struct.get("fields", ()):
        if field["field"] in defaults:
            field |= {"default": defaults[field["field"]]}
            field["parameters"] = {"__debezium.source.column.name": field["field"]}
        _give_defaults(field.get("items", field), defaults)


def _named_key(case, row):
    return case.converted({"id": row["id"]})


def _stream(case, value, key=_named_key, headers=lambda change: {}, changes=None):
    """A delete is followed by its tombstone, which has the same key and headers."""
    for change in changes or case.changes():
        message = case.message(key(case, change.row), value(change), headers(change))
        yield message
        if change.op == "d" and message.key is not None:
            yield message._replace(value=None)


def envelopes(case, defaults=None, **options):
    connector = case.rng.choice(["postgresql", "mysql", "sqlserver", "oracle"])
    source = _source(case, connector)
    return _stream(case, lambda change: _envelope(case, change, source, defaults), **options)


def flat_rows(case, added=lambda change: {}, defaults=None, **options):
    """`ExtractNewRecordState`, rewriting deletes."""

    def value(change):
        metadata = {"__op": change.op, "__deleted": str(change.op == "d").lower()}
        row = change.row | added(change) | metadata
        schema = schema_of(row)
        _give_defaults(schema, defaults or {})
        return case.converted(row, schema)

    return _stream(case, value, **options)


def _described(case, change):
    """MongoDB's `updateDescription`, whose `updatedFields` names a nested field by its path."""
    if change.op != "u":
        return None
    updated = {}
    for name in change.changed:
        updated |= dict(_paths(case, name, change.after[name]))
    return {"removedFields": None, "updatedFields": case.text(updated), "truncatedArrays": None}


def _paths(case, path, value):
    if isinstance(value, dict | list) and case.rng.random() < 0.7:
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _paths(case, f"{path}.{name}", inner)
    else:
        yield path, value


def _document(case, row):
    return row and case.text({"_id": row["id"]} | row)


def _mongo_key(case, row):
    return case.converted({"id": str(row["id"])})


def documents(case, changes=None, looked_up=True):
    has_pre_images, source = case.rng.random() < 0.6, _source(case, "mongodb")
    case.shown.append("_id")
    case.filters &= looked_up

    def value(change):
        before = _document(case, change.before) if has_pre_images else None
        after = _document(case, change.after) if looked_up or change.op != "u" else None
        described = _described(case, change)
        images = {"before": before, "after": after, "updateDescription": described}
        return case.converted(images | {"source": source, "op": change.op, "ts_ms": 1})

    return _stream(case, value, _mongo_key, changes=changes)


def flat_documents(case, added=lambda change: {}, headers=lambda change: {}, changes=None):
    """`ExtractNewDocumentState`."""
    case.shown.append("_id")
    return flat_rows(
        case,
        lambda change: {"_id": change.row["id"]} | added(change),
        key=_mongo_key,
        headers=lambda change: {"__debezium.context.connectorName": "mongodb"} | headers(change),
        changes=changes,
    )


def _canal(case, type, **fields):
    message = {"data": None, "database": "public", "es": 1, "id": 1, "isDdl": False, "old": None}
    message |= {"pkNames": None, "sql": "", "table": case.table, "ts": 1, "type": type}
    return case.message(None, case.text(message | fields).encode())


def canal_rows(case, sql=lambda change: "", changes=None, **fields):
    """Changes of one kind that follow each other may share a message."""

    def as_text(row, names=None):
        spelt = {n: json.dumps(v) if isinstance(v, dict | list) else str(v) for n, v in row.items()}
        return {name: spelt[name] for name in names or row}

    def kind(change):
        return change.op, list(change.row)

    batches = []
    for change in changes or case.changes():
        if batches and kind(batches[-1][0]) == kind(change) and case.rng.random() < 0.6:
            batches[-1].append(change)
        else:
            batches.append([change])
    for batch in batches:
        op, row = batch[0].op, batch[0].row
        types = {int: "bigint", str: "varchar(40)"}
        columns = {
            "data": [as_text(change.row) for change in batch],
            "old": [as_text(each.before, each.changed) for each in batch] if op == "u" else None,
            "mysqlType": {name: types.get(type(value), "json") for name, value in row.items()},
            "pkNames": ["id"],
            "sql": "; ".join(filter(None, map(sql, batch))),
        }
        yield _canal(case, {"u": "UPDATE", "d": "DELETE"}.get(op, "INSERT"), **columns | fields)


def _keyed(rows, spell):
    return Place(
        ENVELOPE if rows is envelopes else FLAT,
        lambda case: rows(case, key=lambda _, row: spell(case, row["id"], row[case.ssn])),
        flows=False,
        needs_hiding=True,
    )


_KEYS = {
    "named": lambda case, id, ssn: case.converted({"id": id, case.ssn: ssn}),
    "payload alone": lambda case, id, ssn: case.text({"payload": {case.ssn: ssn}}).encode(),
    "array": lambda case, id, ssn: case.text([id, ssn]).encode(),
    "array in payload": lambda case, id, ssn: case.converted([ssn]),
    "bare JSON": lambda case, id, ssn: case.converted(ssn),
    "bare text": lambda case, id, ssn: str(ssn).encode(),
    "number as text": lambda case, id, ssn: json.dumps(str(ssn)).encode(),
    "Struct text": lambda case, id, ssn: f"Struct{{id={id},{case.ssn}={ssn}}}".encode(),
    "renamed field": lambda case, id, ssn: case.converted({"customer": ssn}),
}


def _header_text(case, value):
    """As SimpleHeaderConverter, JsonConverter or StringConverter would write it."""
    if case.rng.random() < 0.5:
        return case.converted(value).decode()
    if not isinstance(value, dict):
        return str(value)
    return "Struct{" + ",".join(f"{name}={each}" for name, each in value.items()) + "}"


def _as_headers(case, copies):
    def headers(change):
        found = copies(change).items()
        return {name: _header_text(case, value) for name, value in found if value is not None}

    return headers


def _image_copies(case, names, spell=lambda case, row: row):
    return lambda change: {
        name: row and spell(case, row) for name, row in zip(names, change[1:], strict=True)
    }


def _column_copies(case, ssn, memo, image="row"):
    def copies(change):
        row = getattr(change, image) or {}
        return {ssn.format(case.ssn): row.get(case.ssn), memo: row.get("memo")}

    return copies


def _update_copies(case, name, part=None):
    def copies(change):
        described = _described(case, change)
        return {name: described[part] if described and part else described}

    return copies


def _statement(change):
    values = ", ".join(f"'{value}'" for value in change.row.values())
    return f"REPLACE INTO people VALUES ({values})"


def _statement_copies(case, name):
    return lambda change: {name: _statement(change)}


_FLAT_COPIES = {
    "images": partial(_image_copies, names=("__before", "__after")),
    "renamed images": partial(_image_copies, names=("__was", "__is")),
    "images with another prefix": partial(_image_copies, names=("cdc_before", "cdc_after")),
    "images named as metadata": partial(_image_copies, names=("__source_was", "__ts_is")),
    "new columns": partial(_column_copies, ssn="__after_{}", memo="__after_memo", image="after"),
    "old columns": partial(_column_copies, ssn="__before_{}", memo="__before_memo", image="before"),
    "renamed columns": partial(_column_copies, ssn="__tax", memo="__text"),
    "query": partial(_statement_copies, name="__query"),
    "source query": partial(_statement_copies, name="__source_query"),
    "redo_sql": partial(_statement_copies, name="__source_redo_sql"),
}
_DOCUMENT_COPIES = {
    "documents": partial(_image_copies, names=("__before", "__after"), spell=_document),
    "renamed documents": partial(_image_copies, names=("__was", "__is"), spell=_document),
    "description": partial(_update_copies, name="__updateDescription"),
    "updated fields": partial(
        _update_copies, name="__updateDescription_updatedFields", part="updatedFields"
    ),
    "renamed updated fields": partial(_update_copies, name="__delta", part="updatedFields"),
}


def _in_fields(rows, copies, case):
    return rows(case, added=copies(case))


def _in_headers(rows, copies, case):
    return rows(case, headers=_as_headers(case, copies(case)))


def _nested(rows, case, as_text=False, **options):
    """`ssn` moves into a struct, a struct in a struct, and the structs of an array."""
    case.hidden = ["home.ssn", "home.owner.ssn", "kin.ssn"]
    case.shown += ["home.city", "kin.role"]

    def nest(row):
        secret = row[case.ssn]
        inner = {
            "home": {"city": "Oslo", case.ssn: secret, "owner": {case.ssn: secret}},
            "kin": [{"role": role, case.ssn: secret} for role in ("father", "aunt")],
        }
        inner = {name: case.text(value) for name, value in inner.items()} if as_text else inner
        return {name: value for name, value in row.items() if name != case.ssn} | inner

    changes = [Change(op, *(row and nest(row) for row in rows)) for op, *rows in case.changes()]
    options = {name: make(case) for name, make in options.items()}
    return rows(case, changes=changes, **options)


def _whole_struct(rows, case):
    """The hidden column is itself a struct."""

    def nest(row):
        return row and row | {case.ssn: {"number": row[case.ssn], "old": [row[case.ssn]]}}

    return rows(case, changes=[Change(op, *map(nest, rows)) for op, *rows in case.changes()])


def _default(case):
    return {case.ssn: case.secret()}


def statements(case, connector, field, other_table=False):
    """A trigger's rows in another table carry the statement that set it off."""

    def value(change):
        source = _source(case, connector, **{field: _statement(change)})
        if other_table:
            source["table"], case.other_tables = "audit", ["public.audit"]
            row = {"id": change.row["id"], "tenant": 1, "memo": "visible0"}
            change = Change("c", None, row)
        return _envelope(case, change, source)

    return (message for message in _stream(case, value) if message.value or not other_table)


def _audit_rows(case):
    case.other_tables = ["public.audit"]
    row = {"id": 1, "tenant": 1, "memo": "visible0"}
    return [Change("c", None, row)] * 4, iter(case.changes())


def flat_statements_of_other_table(case):
    rows, causes = _audit_rows(case)
    added = {"__table": "audit", "__schema": "public"}
    return flat_rows(case, lambda _: added | {"__query": _statement(next(causes))}, changes=rows)


def canal_statements_of_other_table(case):
    rows, causes = _audit_rows(case)
    return canal_rows(case, lambda _: _statement(next(causes)), rows, table="audit")


def canal_queries(case):
    table = case.rng.choice(["", case.table])
    for change in case.changes():
        yield _canal(case, "QUERY", database="", table=table, sql=_statement(change))
        yield from canal_rows(case, changes=[change])


def canal_logged_statements(case):
    for change in case.changes():
        yield _canal(case, case.rng.choice(["INSERT", "UPDATE", "DELETE"]), sql=_statement(change))


def _ddl(case, secret):
    # Hiding leaves DDL as it is, for those who replicate it. The manual says to skip it.
    case.skipped = ["ddl"]
    return f"ALTER TABLE {case.table} MODIFY {case.ssn} varchar(40) DEFAULT '{secret}'"


def schema_changes(case):
    secret = case.secret()
    column = {"name": case.ssn, "typeName": "VARCHAR", "defaultValueExpression": str(secret)}
    value = {
        "source": _source(case, "mysql"),
        "ts_ms": 1,
        "databaseName": "public",
        "ddl": _ddl(case, secret),
        "tableChanges": [{"type": "ALTER", "id": case.table, "table": {"columns": [column]}}],
    }
    yield case.message(case.converted({"databaseName": "public"}), case.converted(value))
    yield from envelopes(case)


def canal_schema_changes(case):
    yield _canal(case, "ALTER", isDdl=True, sql=_ddl(case, case.secret()))
    yield from canal_rows(case)


def damaged(rows, case):
    """After a good record, one that is not JSON any more."""
    first = next(iter(rows(case)))
    value, at = first.value, HIDDEN.search(first.value).end()
    damages = [value[:at], value[:-1], value + value]
    return [first, first._replace(value=case.rng.choice(damages))]


def failing_predicate(rows, case):
    """The error must not quote the value."""
    case.filters = True
    case.predicate += " AND " + case.rng.choice(
        ["CAST(ssn AS INT) > 0", "CAST(CAST(ssn AS STRING) AS DATE) IS NULL", "ssn = TRUE"]
    )
    return rows(case)


def foreign(case, name):
    """An envelope that is not read, under `format: json`."""
    for op, before, after in case.changes():
        images = {"before": before, "after": after}
        value = {
            "Maxwell": {"database": "public", "table": case.table, "type": "insert", "ts": 1}
            | {"data": after or before},
            "GoldenGate": {"table": f"public.{case.table}", "op_type": "U", "op_ts": "2027-01-01"}
            | {"pos": "1", **images},
            "CloudEvents": {"specversion": "1.0", "id": "1", "type": "io.debezium", "source": "/"}
            | {"iodebeziumop": op, "iodebeziumtable": case.table, "data": images},
        }[name]
        yield case.message(None, case.text(value).encode())


def renamed_column(rows, case):
    changes = case.changes()

    def rename(row):
        return row and {"tax_no" if name == case.ssn else name: v for name, v in row.items()}

    later = [Change(op, *map(rename, rows)) for op, *rows in changes[1:]]
    return rows(case, changes=[changes[0], *later])


_ROWS = {
    "envelope": (ENVELOPE, envelopes),
    "document": (ENVELOPE, documents),
    "flat row": (FLAT, flat_rows),
    "flat document": (FLAT, flat_documents),
    "Canal": (CANAL, canal_rows),
}
_RELATIONAL = {name: _ROWS[name] for name in ("envelope", "flat row", "Canal")}
_WITH_SCHEMA = {name: _ROWS[name] for name in ("envelope", "flat row")}
_Hidden = partial(Place, needs_hiding=True)

PLACES = {
    **{name: Place(*rows) for name, rows in _ROWS.items()},
    "keyless envelope": Place(ENVELOPE, partial(envelopes, key=lambda *_: None)),
    "document that was not looked up": _Hidden(ENVELOPE, partial(documents, looked_up=False)),
    **{
        f"{name}: key, {shape}": _keyed(rows, spell)
        for name, (_, rows) in _WITH_SCHEMA.items()
        for shape, spell in _KEYS.items()
    },
    **{
        f"{name}: headers named after columns": Place(
            format, partial(_in_headers, rows, partial(_column_copies, ssn="{}", memo="memo"))
        )
        for name, (format, rows) in _WITH_SCHEMA.items()
    },
    **{
        f"{name}: {where} with {what}": Place(FLAT, partial(put, rows, copies))
        for name, rows, kinds in [
            ("flat row", flat_rows, _FLAT_COPIES),
            ("flat document", flat_documents, _DOCUMENT_COPIES),
        ]
        for what, copies in kinds.items()
        for where, put in [("fields", _in_fields), ("headers", _in_headers)]
    },
    **{
        f"{name}: nested fields": _Hidden(format, partial(_nested, rows))
        for name, (format, rows) in _ROWS.items()
    },
    **{
        f"{name}: hidden struct": _Hidden(format, partial(_whole_struct, rows))
        for name, (format, rows) in _ROWS.items()
    },
    **{
        f"{name}: {what}": _Hidden(format, messages)
        for name, (format, rows) in _WITH_SCHEMA.items()
        for what, messages in {
            "fields of a JSON column": partial(_nested, rows, as_text=True),
            "schema default": lambda case, rows=rows: rows(case, defaults=_default(case)),
            "nested schema default": partial(_nested, rows, defaults=_default),
        }.items()
    },
    "flat row: nested fields of images": _Hidden(
        FLAT, partial(_nested, flat_rows, added=_FLAT_COPIES["renamed images"])
    ),
    "flat document: nested updated fields": _Hidden(
        FLAT, partial(_nested, flat_documents, added=_DOCUMENT_COPIES["renamed updated fields"])
    ),
    **{
        f"{field} of {'another' if other else 'the'} table": Place(
            ENVELOPE, partial(statements, connector=connector, field=field, other_table=other)
        )
        for connector, field in [("mysql", "query"), ("oracle", "redo_sql")]
        for other in (False, True)
    },
    "flat row: query of another table": Place(FLAT, flat_statements_of_other_table),
    "Canal: sql of the table": Place(CANAL, partial(canal_rows, sql=_statement)),
    "Canal: sql of another table": Place(CANAL, canal_statements_of_other_table),
    "Canal: QUERY": Place(CANAL, canal_queries),
    "Canal: change logged as a statement": Place(CANAL, canal_logged_statements, flows=False),
    "schema change": _Hidden(ENVELOPE, schema_changes),
    "Canal: schema change": _Hidden(CANAL, canal_schema_changes),
    **{
        f"{name}: {what}": _Hidden(format, partial(spoil, rows), flows=False)
        for name, (format, rows) in _ROWS.items()
        for what, spoil in {"damaged": damaged, "failing predicate": failing_predicate}.items()
    },
    **{
        f"{name}: renamed column": _Hidden(format, partial(renamed_column, rows), flows=False)
        for name, (format, rows) in _RELATIONAL.items()
    },
    **{
        f"{name} envelope": Place(FLAT, partial(foreign, name=name), flows=False)
        for name in ("Maxwell", "GoldenGate", "CloudEvents")
    },
}
