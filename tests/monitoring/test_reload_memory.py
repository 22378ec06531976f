"""Resident memory over many reloads, each followed by events for every table."""

import json
import signal

import pytest

RULES = "{topics: [%s], defaults: {where: id > -%d, column.mask: {email: stars}}}"


def update(table):
    row = {"id": 1, "email": "ann@example.com"}
    source = {"connector": "mysql", "db": "shop", "table": f"t{table}"}
    return json.dumps({"before": row, "after": row, "op": "u", "source": source})


@pytest.mark.soak
@pytest.mark.parametrize(("tables", "reloads"), [(40, 1000), (20_000, 4)])
def test_memory_stays_level(kafka, prefix, start_service, tables, reloads):
    kafka.create_topic(prefix)
    service, producer = start_service(kafka, RULES % (prefix, 0)), kafka.producer()

    def wait_until(holds, what):
        service.wait_for(lambda: holds(service.get("/status.json").json()), what, interval=0.02)

    def resident_mb(passes):
        for table in range(tables):
            producer.produce(prefix, update(table), b'{"id":1}')
        producer.flush()
        wait_until(lambda status: status["consumed"] == passes * tables, "the events")
        return round(service.metric("process_resident_memory_bytes") / 2**20)

    sizes = [resident_mb(1)]
    for number in range(1, reloads + 1):
        service.rules_file.write_text(RULES % (prefix, number))
        service.signal(signal.SIGHUP)
        wait_until(lambda status, n=number: f"id > -{n}" in str(status["rules"]), "the reload")
        sizes.append(resident_mb(number + 1))
    print(f"MB: {sizes[0]} at first, {max(sizes)} at most, {sizes[-1]} at last")
    assert max(sizes) < 1.1 * sizes[0]
