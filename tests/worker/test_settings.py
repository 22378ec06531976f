import pytest
import trustme

from cdc_sieve.events.operations import Op
from cdc_sieve.rules.diagnostics import RulesError
from cdc_sieve.worker.environment import SECRETS, VARIABLES, read_settings
from cdc_sieve.worker.settings import SettingsError

SASL = {"SIEVE_SECURITY_PROTOCOL": "SASL_PLAINTEXT", "SIEVE_SASL_USERNAME": "sieve"}


def problems(environ):
    with pytest.raises(SettingsError) as caught:
        read_settings(environ)
    return str(caught.value).splitlines()


def test_defaults_are_local_and_cautious():
    settings = read_settings({"PATH": "/bin"})
    assert (settings.brokers, settings.group_id) == (("localhost:9092",), "cdc-sieve")
    assert (settings.http_host, settings.http_port) == ("127.0.0.1", 6066)
    assert (settings.start_from, settings.max_restarts_per_hour) == ("earliest", 10)
    assert settings.ssl_verify_hostname


def test_the_connection_gets_the_client_id_and_the_request_size():
    assert read_settings({}).connection().client_options()["client_id"] == "cdc-sieve"
    given = {"SIEVE_CLIENT_ID": "billing", "SIEVE_MAX_REQUEST_BYTES": "1000000"}
    connection = read_settings(given).connection()
    assert connection.client_options()["client_id"] == "billing"
    assert connection.max_request_bytes == 1_000_000
    assert problems({"SIEVE_MAX_REQUEST_BYTES": "100"}) == [
        "SIEVE_MAX_REQUEST_BYTES: should be greater than or equal to 16384"
    ]


def test_case_spaces_and_empty_values_make_no_difference():
    settings = read_settings(
        {
            "SIEVE_BROKERS": " a:1 , [::1]:2,kafka_3,\r",
            "sieve_compression": "ZSTD ",
            "SIEVE_MAX_RESTARTS_PER_HOUR": "Unlimited",
            "SIEVE_SECURITY_PROTOCOL": "ssl",
            "SIEVE_GROUP_ID": "",
        }
    )
    assert settings.brokers == ("a:1", "[::1]:2", "kafka_3")
    assert (settings.compression, settings.security_protocol) == ("zstd", "SSL")
    assert (settings.max_restarts_per_hour, settings.group_id) == (None, "cdc-sieve")


def test_all_problems_are_reported_at_once():
    environ = {"SIEVE_BROKER": "a", "SIEVE_COMPRESSION": "zip", "SIEVE_SSL_VERIFY_HOSTNAME": "no"}
    assert problems(environ) == [
        "SIEVE_BROKER: no such setting; did you mean SIEVE_BROKERS?",
        "SIEVE_SSL_VERIFY_HOSTNAME: has no effect "
        "unless SIEVE_SECURITY_PROTOCOL is SSL or SASL_SSL",
        "SIEVE_COMPRESSION: should be 'input', 'none', 'gzip', 'snappy', 'lz4' or 'zstd'",
    ]


@pytest.mark.parametrize(
    ("environ", "problem"),
    [
        ({"SIEVE_PORT": "8080"}, "SIEVE_PORT: no such setting; did you mean SIEVE_HTTP_PORT?"),
        ({"SIEVE_BROKERS": "PLAINTEXT://a:9092"}, "SIEVE_BROKERS: expected host:port"),
        ({"SIEVE_BROKERS": "a:1 b:2"}, "SIEVE_BROKERS: expected host:port"),
        ({"SIEVE_BROKERS": "a:99999"}, "SIEVE_BROKERS: expected host:port"),
        ({"SIEVE_BROKERS": ","}, "SIEVE_BROKERS: expected host:port"),
        ({"SIEVE_MAX_RESTARTS_PER_HOUR": "-1"}, "a whole number or 'unlimited'"),
        ({"SIEVE_RULES": "x", "SIEVE_RULES_FILE": "y"}, "SIEVE_RULES: cannot be used together"),
        ({"SIEVE_TO": "x", "SIEVE_RULES_FILE": "y"}, "SIEVE_TO: cannot be used together"),
        ({"SIEVE_SASL_PASSWORD": "x"}, "SIEVE_SASL_PASSWORD: has no effect unless"),
        (SASL, "SIEVE_SASL_PASSWORD: needed for SASL"),
        ({"SIEVE_HTTP_TLS_KEY_FILE": __file__}, "no effect without SIEVE_HTTP_TLS_CERT_FILE"),
        ({"SIEVE_HTTP_TLS_CERT_FILE": __file__}, "expected a PEM certificate and its own key"),
        ({"SIEVE_SECURITY_PROTOCOL": "SSL", "SIEVE_SSL_CA_FILE": __file__}, "expected PEM"),
        ({"SIEVE_MASK_KEY": "a", "SIEVE_MASK_KEY_FILE": "b"}, "either this or SIEVE_MASK_KEY"),
    ],
)
def test_a_mistake_is_named(environ, problem):
    (reported,) = problems(environ)
    assert problem in reported


def test_variables_that_kubernetes_adds_for_services_are_passed_over():
    environ = {
        "SIEVE_SERVICE_HOST": "10.0.0.1",
        "SIEVE_SERVICE_PORT": "80",
        "SIEVE_SERVICE_PORT_HTTP": "80",
        "SIEVE_PORT": "tcp://10.0.0.1:80",
        "SIEVE_PORT_80_TCP": "tcp://10.0.0.1:80",
        "SIEVE_PORT_80_TCP_PROTO": "tcp",
        "SIEVE_METRICS_PORT_80_TCP_ADDR": "10.0.0.2",
        "SIEVE_HTTP_PORT": "tcp://10.0.0.3:80",
    }
    assert read_settings(environ) == read_settings({})


@pytest.mark.parametrize(
    "saved", [b" k\xc3\xa9y", b" k\xc3\xa9y\n", b"\xef\xbb\xbf k\xc3\xa9y\r\n"]
)
def test_a_secret_file_gives_the_same_key_however_it_was_saved(tmp_path, saved):
    (tmp_path / "key").write_bytes(saved)
    settings = read_settings({"SIEVE_MASK_KEY_FILE": str(tmp_path / "key")})
    assert settings.mask_key_bytes() == " kéy".encode()


@pytest.mark.parametrize(
    ("saved", "problem"), [(b"\n", "is empty"), (b"\xff", "is not UTF-8 text")]
)
def test_an_unusable_secret_file_is_refused(tmp_path, saved, problem):
    (tmp_path / "key").write_bytes(saved)
    environ = {"SIEVE_MASK_KEY_FILE": str(tmp_path / "key")}
    assert problems(environ) == [f"SIEVE_MASK_KEY_FILE: that file {problem}"]


def test_no_problem_quotes_a_value():
    names = [*VARIABLES, *(f"{name}_FILE" for name in SECRETS), "SIEVE_SASL_PASWORD"]
    reported = []
    for name in names:
        try:
            read_settings({name: "hunter2!"})
        except SettingsError as error:
            reported.append(str(error))
    assert len(reported) > len(names) / 2
    assert "hunter2" not in "".join(reported)


def test_printing_settings_shows_no_secret():
    settings = read_settings(
        {**SASL, "SIEVE_SASL_PASSWORD": "hunter2", "SIEVE_MASK_KEY": "hunter2"}
    )
    assert settings.connection().client_options()["sasl_plain_password"] == "hunter2"
    assert "hunter2" not in f"{settings!r} {settings} {settings.connection()!r}"


def test_a_key_that_is_not_the_certificates_is_refused(tmp_path):
    authority = trustme.CA()
    authority.issue_cert("a.example").cert_chain_pems[0].write_to_path(tmp_path / "cert")
    authority.issue_cert("b.example").private_key_pem.write_to_path(tmp_path / "key")
    environ = {
        "SIEVE_SECURITY_PROTOCOL": "SSL",
        "SIEVE_SSL_CERT_FILE": str(tmp_path / "cert"),
        "SIEVE_SSL_KEY_FILE": str(tmp_path / "key"),
    }
    assert "its own key" in problems(environ)[0]


def test_three_variables_stand_in_for_a_rules_file():
    environ = {"SIEVE_TOPICS": "a.*, b", "SIEVE_SKIPPED_OPERATIONS": "u", "SIEVE_TO": "x.{topic}"}
    rules = read_settings(environ).load_rules()
    (route,) = rules.for_table("b", None).routes
    assert (route.skipped, route.to) == ({Op.UPDATE}, "x.{topic}")
    assert [rules.reads(topic) for topic in ("a.1", "b", "c")] == [True, True, False]


@pytest.mark.parametrize(
    ("environ", "problem"),
    [
        ({}, "set SIEVE_RULES_FILE, SIEVE_RULES or SIEVE_TOPICS"),
        ({"SIEVE_RULES": "defaults: {to: 'x.{topic}'}"}, "no topic to read"),
        ({"SIEVE_RULES": "topics: a\ntables: {t: {column.mask: {c: hash}}}"}, "set SIEVE_MASK_KEY"),
    ],
)
def test_rules_that_cannot_run_are_refused(environ, problem):
    with pytest.raises((SettingsError, RulesError), match=problem):
        read_settings(environ).load_rules()
