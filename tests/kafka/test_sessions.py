from aiokafka.protocol.fetch import FetchRequest_v11

from cdc_sieve.kafka.lanes import Lane
from cdc_sieve.kafka.sessions import Session


def session_of(count):
    session, lanes = Session(), [Lane("t", number, "", print) for number in range(count)]
    for lane in lanes:
        session.want(lane, 0)
    return session, lanes


def next_request(session):
    """(session id, epoch), the partitions asked for, and those to forget."""
    ours = session.next_request(1000, 0)
    ours.API_VERSION = 11
    request = FetchRequest_v11.decode(b"".join(ours.body()))
    asked = [entry[0] for _, entries in request.topics for entry in entries]
    forgotten = [number for _, numbers in request.forgotten_topics_data for number in numbers]
    return (request.session_id, request.session_epoch), asked, forgotten


def test_in_a_session_only_changes_are_sent():
    session, lanes = session_of(3)
    assert next_request(session) == ((0, 0), [0, 1, 2], [])
    session.answered(42)
    assert next_request(session) == ((42, 1), [], [])
    session.answered(42)
    session.want(lanes[0], 0)
    session.forget(lanes[2])
    assert next_request(session) == ((42, 2), [0], [2])


def test_after_a_failure_all_is_sent_again_and_the_old_session_is_closed():
    session, _ = session_of(2)
    next_request(session)
    session.answered(42)
    next_request(session)
    session.failed()
    assert next_request(session) == ((42, 0), [0, 1], [])


def test_with_no_session_a_partition_that_was_served_goes_last():
    session, lanes = session_of(3)
    next_request(session)
    session.answered(0)
    session.want(lanes[0], 0)
    assert next_request(session) == ((0, 0), [1, 2, 0], [])
