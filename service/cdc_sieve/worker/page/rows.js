// The rows of the three lists: tables with their routes, rules, and input topics.

import { sparkline } from "./chart.js";
import { element, labelled, number, percent, rate, shape, sum } from "./elements.js";

const REASONS = {
  where: "outside where",
  format: "no place in output",
  "dead-letter": "dead-lettered",
  skip: "unreadable, skipped",
};

const total = (counts) => sum(Object.values(counts));
const cell = (...children) => element("td", "", ...children);
const count = (value, tone = "") => element("td", `number ${value ? tone : "quiet"}`, number(value));
const reason = (name, text) => labelled(REASONS[name] ?? name, text);

export const tableName = (table) => table || "no table";

function shareCell(kept, failed, events) {
  const part = (name, x, width) => shape("rect", { class: name, x, width, height: 1 });
  const bar = shape(
    "svg",
    { class: "bar", viewBox: `0 0 ${events} 1`, preserveAspectRatio: "none", "aria-hidden": true },
    part("kept", 0, kept),
    part("failed", events - failed, failed),
  );
  return element("td", "number share", bar, element("span", "", percent(kept, events)));
}

function countCells({ kept, dropped, failed, events }) {
  return [shareCell(kept, failed, events), count(kept), count(dropped), count(failed, "critical")];
}

function whyCell({ dropped, failed }) {
  const drops = Object.entries(dropped).map(([name, operations]) => {
    const parts = Object.entries(operations)
      .sort(([, one], [, other]) => other - one)
      .map(([operation, events]) => `${number(events)}\u00a0${operation}`);
    return reason(name, parts.join(", "));
  });
  const failures = Object.entries(failed).map(([name, events]) => reason(name, number(events)));
  return element("td", "why", ...drops, ...failures);
}

function routeRow(route) {
  const [kept, failed] = [total(route.kept), total(route.failed)];
  const dropped = sum(Object.values(route.dropped).map(total));
  return element(
    "tr",
    "route",
    cell(route.route),
    element("td", "trend"),
    cell(),
    ...countCells({ kept, dropped, failed, events: kept + dropped + failed }),
    whyCell(route),
  );
}

// The table's own row counts each event once. Several routes get a row each below it.
export function tableRows(table) {
  const { routes, isCharted } = table;
  const name = element("button", table.table ? "name" : "quiet", tableName(table.table));
  Object.assign(name, { type: "button", title: "Chart this table", ariaPressed: isCharted });
  const isPlain = routes.length === 1;
  const hasName = isPlain && routes[0].route !== "default";
  const own = element(
    "tr",
    isCharted ? "table charted" : "table",
    cell(name, hasName ? element("span", "quiet", ` ${routes[0].route}`) : ""),
    element("td", "trend", sparkline(table.trend)),
    element("td", `number ${table.rate ? "" : "quiet"}`, rate(table.rate)),
    ...countCells(table),
    isPlain ? whyCell(routes[0]) : element("td", "why"),
  );
  own.dataset.table = table.table;
  return isPlain ? [own] : [own, ...routes.map(routeRow)];
}

export function ruleRow({ table, topics, route, to, passes, skips, details }) {
  const lines = details.map(([label, text]) =>
    labelled(label, label === "where" ? element("code", "", text) : text));
  if (skips.length) lines.unshift(labelled("skips", passes.length ? skips.join(", ") : "everything"));
  return element(
    "tr",
    "",
    cell(
      element("div", table ? "name" : "quiet", table ?? "any other"),
      topics.length ? labelled("on", topics.join(", ")) : "",
    ),
    cell(route),
    cell(element("code", "", to)),
    cell(...(lines.length ? lines : [labelled("passes", "everything")])),
  );
}

export function topicRow({ topic, partitions, lag }) {
  const lagCell = lag === null ? element("td", "number warning", "unknown") : count(lag);
  return element("tr", "", cell(topic), count(partitions), lagCell);
}
