"""New rules take over while records flow."""

import signal
from itertools import count

from tests.faults.workload import Workload

_VERSIONS = count()


def swap_config_map(directory, text):
    """As the kubelet does: `rules.yaml` and `..data` are links, and `..data` is replaced."""
    version = directory / f"..version-{next(_VERSIONS)}"
    version.mkdir(parents=True)
    (version / "rules.yaml").write_text(text)
    (directory / "..data_tmp").symlink_to(version.name)
    (directory / "..data_tmp").replace(directory / "..data")
    if not (directory / "rules.yaml").is_symlink():
        (directory / "rules.yaml").symlink_to("..data/rules.yaml")
    return directory / "rules.yaml"


def wait_for_reloads(service, number):
    service.wait_for(lambda: len(service.logged(event="rules_reloaded")) == number, "the reload")


def test_each_record_meets_exactly_one_version_of_the_rules(kafka, prefix, tmp_path, start_service):
    workload = Workload(kafka, prefix).create(partitions=1)
    outputs = [f"{prefix}-version-{number}" for number in range(3)]
    texts = [f"topics: {{{workload.topic}: {{to: {output}}}}}" for output in outputs]
    path = swap_config_map(tmp_path / "config", texts[0])
    service = start_service(kafka, env={"SIEVE_RULES_FILE": path})

    with workload.flowing():
        service.wait_for(lambda: kafka.read(outputs[0]), "the first version's output")
        swap_config_map(tmp_path / "config", texts[1])
        service.wait_for(lambda: kafka.read(outputs[1]), "the second version's output")
        path.write_text(texts[2])
        service.signal(signal.SIGHUP)
        service.wait_for(lambda: kafka.read(outputs[2]), "the third version's output")
    service.wait_until_caught_up(kafka, workload.topic)

    written = [message.content for output in outputs for message in kafka.read(output)]
    assert written == [message.content for message in kafka.read(workload.topic)]
    assert "applies only to later events" in service.logged(event="rules_reloaded")[0]["note"]


def test_bad_rules_leave_the_old_ones_running(kafka, prefix, start_service):
    workload = Workload(kafka, prefix).create()
    service = start_service(kafka, workload.rules)

    service.rules_file.write_text(workload.rules.replace("skipped.operations", "skiped.operations"))
    (failure,) = service.wait_for(lambda: service.logged(event="rules_reload_failed"), "the error")
    assert "skiped.operations" in failure["cause"]
    assert service.metric("sieve_rules_last_reload_successful") == 0
    workload.write(200)
    assert workload.check(service) == 0

    service.rules_file.write_text(workload.rules)
    wait_for_reloads(service, 1)
    assert service.metric("sieve_rules_last_reload_successful") == 1
    assert len(service.logged(event="rules_reload_failed")) == 1


def test_topics_leave_and_join_with_nothing_lost_doubled_or_unfiltered(
    kafka, prefix, start_service
):
    workload = Workload(kafka, prefix).create()
    service = start_service(kafka, workload.rules)

    with workload.flowing():
        workload.wait_for_output(service)
        service.rules_file.write_text(f"topics: {{{prefix}.another: }}")
        service.wait_for(lambda: service.logged(removed=[workload.topic]), "it to let go")
        service.wait_for(lambda: service.logged(event="partitions_assigned", partitions=0), "none")
        service.rules_file.write_text(workload.rules)
        wait_for_reloads(service, 2)

    assert workload.check(service) == 0
    assert f"filtered.{workload.topic}" not in kafka.topics()
