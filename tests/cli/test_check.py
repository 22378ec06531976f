from textwrap import dedent

import pytest

from cdc_sieve.cli.main import main


@pytest.fixture
def check(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        (tmp_path / "rules.yaml").write_text(dedent(text).lstrip(), encoding="utf-8")
        return main(["check", "rules.yaml", *flags]), *capsys.readouterr()

    return run


def test_valid_rules_show_what_passes_on_each_route(check):
    code, out, err = check("""
        topics: shop.public.*
        tables:
          public.orders:
            before-image: full
            ignore-changes: updated_at
            column.exclude.list: card
            column.mask: {email: hash}
            dead-letter-topic: dead
            routes:
              archive: {to: archive.orders, skipped.operations: d}
              large:
                to: orders.large
                where: total >= 1000
                output.format: json
                json.timestamp-format.standard: iso-8601
                side-output: orders.small
          "*": {skipped.operations: all}
    """)
    assert (code, err) == (0, "")
    assert out == dedent("""\
        rules.yaml is valid.
        It reads shop.public.*
        Its hash masks need SIEVE_MASK_KEY.

        public.orders
          archive -> archive.orders
            passes       insert, update, snapshot, ddl
            skips        delete, truncate
            old rows     full
            ignores      updates that change only updated_at
            removes      card
            masks        email (hash)
            bad records  go to dead
          large -> orders.large
            passes       insert, update, delete, snapshot
            skips        truncate, ddl
            where        total >= 1000
            old rows     full
            ignores      updates that change only updated_at
            removes      card
            masks        email (hash)
            side output  orders.small
            format       debezium-json to json, timestamp-format.standard: ISO-8601
            bad records  go to dead

        *
          default -> filtered.{topic}
            passes       nothing

        everything else
          default -> filtered.{topic}
            passes       insert, update, delete, snapshot, truncate, message, ddl, \
heartbeat, transaction
    """)


def test_a_table_is_shown_for_each_kind_of_topic_that_may_carry_it(check):
    _, out, _ = check("""
        topics: {a.*: , b.*: , c.*: {to: other}, x.public.users: {to: own}}
        tables: {orders: , users: }
    """)
    assert "orders on a.*, b.*\n  default -> filtered.{topic}\n" in out
    assert "orders on c.*\n  default -> other\n" in out
    assert "\nusers\n  default -> own\n" in out


def test_an_output_named_for_the_table_cannot_hold_heartbeats(check):
    _, out, _ = check("defaults: {to: 'out.{table}'}")
    assert "skips        message, heartbeat, transaction\n" in out


def test_errors_exit_2_and_print_no_summary(check):
    code, out, err = check("tables: {a: {too: b}, c: {where: }}")
    assert (code, out, err.count(": error: ")) == (2, "", 2)


def test_warnings_do_not_fail_the_check(check):
    code, out, err = check("defaults: {map-null-key.mode: DROP}")
    assert (code, err.count(": warning: ")) == (0, 1)
    assert "It names no topics" in out


def test_a_live_check_needs_topics(check):
    code, _, err = check("tables: {a: }", "--live")
    assert code == 2
    assert "no topic to read" in err
