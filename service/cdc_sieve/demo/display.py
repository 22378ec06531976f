"""The table of what is kept and dropped."""

from collections import Counter
from collections.abc import Iterable, Mapping

from rich import box
from rich.table import Table

from cdc_sieve.rules.ruleset import Rules
from cdc_sieve.worker.overview import RouteCounts


def counts_table(rules: Rules, routes: Iterable[RouteCounts]) -> Table:
    counts_of = {counts.table: counts for counts in routes}
    table = Table("Table", "Rule", box=box.ROUNDED, show_lines=True)
    table.add_column("Kept", style="green", min_width=14)
    table.add_column("Dropped", style="yellow", min_width=17)
    for route in rules.describe():
        if route.table is None:
            continue
        counts = counts_of.get(f"shop.{route.table}", RouteCounts(route.table, route.route))
        dropped = sum(map(Counter, counts.dropped.values()), Counter[str]())
        rule = f"skip {', '.join(route.skips)}"
        table.add_row(route.table, rule, _by_operation(counts.kept), _by_operation(dropped))
    return table


def _by_operation(counts: Mapping[str, int]) -> str:
    return "\n".join(f"{count:>7,} {operation}" for operation, count in sorted(counts.items()))
