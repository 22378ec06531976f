import json

from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor

from cdc_sieve.kafka.assigning import Assignor
from cdc_sieve.kafka.destinations import Destinations
from cdc_sieve.rules.loading import load_rules

ORDERS, USERS = "shop.public.orders", "shop.public.users"


class FourPartitions:
    def partitions_for_topic(self, topic):
        return set(range(4))


def member(*outputs, topics=(ORDERS,), last_generation=-1):
    """Its table entry sends orders to these outputs."""
    routes = {f"r{number}": {"to": to} for number, to in enumerate(outputs)}
    rules = {"topics": list(topics), "tables": {"public.orders": {"routes": routes}}}
    assignor = Assignor(Destinations(load_rules(json.dumps(rules), "rules")))
    assignor.last_generation = last_generation
    return assignor.metadata(topics)


def shares(*members):
    leader = Assignor(Destinations(load_rules("topics: [t]", "rules")))
    assigned = leader.assign(FourPartitions(), {f"m{n}": each for n, each in enumerate(members)})
    return [len(assigned[f"m{n}"].partitions()) for n in range(len(members))]


def test_the_member_with_the_newer_rules_waits():
    older, newer = member("a"), member("b")
    assert (shares(older, newer), shares(newer, older)) == ([4, 0], [0, 4])


def test_the_member_that_was_at_work_last_goes_on():
    assert shares(member("a", last_generation=3), member("b", last_generation=7)) == [0, 4]


def test_one_common_output_is_enough_however_it_is_spelt():
    assert shares(member("out.{table}"), member("out.orders", "extra")) == [2, 2]


def test_members_with_no_common_input_both_work():
    assert shares(member("a"), member("b", topics=[USERS])) == [4, 4]


def test_a_common_output_of_an_input_that_only_one_reads_does_not_count():
    both = member("a", topics=[ORDERS, USERS])
    assert shares(both, member(f"filtered.{USERS}")) == [8, 0]


def test_a_member_of_the_first_release_shares_with_any():
    assert shares(member("a"), RoundRobinPartitionAssignor.metadata([ORDERS])) == [2, 2]
