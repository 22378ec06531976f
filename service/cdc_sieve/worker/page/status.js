// Polls status.json, and never lets figures pass for current when they are not.

import { Chart } from "./chart.js";
import { byId, clock, duration, number, percent, plural, rate, show, sum } from "./elements.js";
import { List } from "./lists.js";
import { problemCard } from "./problems.js";
import { ruleRow, tableName, tableRows, topicRow } from "./rows.js";

const POLL_MS = 1500;
// With the pause between polls, figures are marked before they are five seconds old.
const OVERDUE_MS = 2500;
const GIVE_UP_MS = 10_000;

const chart = new Chart(byId("chart"), byId("reading"));
const lists = {
  tables: new List(byId("routes"), {
    rowsOf: tableRows,
    textOf: ({ table, routes }) => [tableName(table), ...routes.map(({ route }) => route)].join(" "),
    empty: "No event has arrived yet.",
  }),
  rules: new List(byId("rules"), {
    rowsOf: ruleRow,
    textOf: ({ table, topics, route, to }) => [table, ...topics, route, to].join(" "),
    empty: "There are no rules.",
  }),
  topics: new List(byId("topics"), {
    rowsOf: topicRow,
    textOf: ({ topic }) => topic,
    empty: "This replica owns no partition.",
  }),
};

let chartedTable = null;
let shown = { at: null, uptime: null, rulesId: "" };
let latestPoll = 0;
let nextPoll;

class NoStatus extends Error {}

function showState(text, tone) {
  show(byId("state"), text);
  byId("state").className = `state ${tone}`;
  document.title = `${text} · cdc-sieve`;
}

function state({ problems, topics }) {
  if (!problems.length) return topics.length ? ["Running", "good"] : ["Idle, with no partition", "quiet"];
  const [{ title, severity }, others] = [problems[0], problems.length - 1];
  return [others ? `${title}, and ${plural(others, "more problem")}` : title, severity];
}

function markStale(why) {
  showState("No answer from the service", "critical");
  const age = shown.at && duration((Date.now() - shown.at) / 1000);
  const figures = shown.at ? ` The figures below are from ${clock(shown.at)}, ${age} ago.` : "";
  show(byId("stale"), `${why}.${figures}`);
  byId("stale").hidden = false;
  document.querySelector("main").classList.add("stale");
}

function showTile(id, text, tone = "") {
  show(byId(id), text);
  byId(id).className = tone;
}

function showLag(topics) {
  const known = sum(topics.map(({ lag }) => lag ?? 0));
  if (topics.some(({ lag }) => lag === null)) showTile("lag", known ? `≥ ${number(known)}` : "unknown", "warning");
  else showTile("lag", topics.length ? number(known) : "–");
}

function render(status) {
  const { tables, topics, traffic, halted } = status;
  const routesOf = Map.groupBy(status.routes, ({ table }) => table);
  show(byId("about"), `version ${status.version} · up ${duration(status.uptime_seconds)}`);
  show(byId("problems"), ...status.problems.map(problemCard));
  showTile("rate", rate(sum(tables.map((table) => table.rate))));
  showTile("consumed", number(status.consumed));
  showTile("share", percent(sum(tables.map(({ kept }) => kept)), status.consumed));
  showLag(topics);
  showTile("halted", number(halted.length), halted.length ? "critical" : "");
  show(byId("charted"), traffic.table === null ? "all tables" : tableName(traffic.table));
  byId("chart-all").hidden = traffic.table === null;
  chart.update(traffic, status.uptime_seconds);
  lists.tables.items = tables.map((table) => ({
    ...table,
    share: table.kept / table.events,
    routes: routesOf.get(table.table) ?? [],
    isCharted: table.table === traffic.table,
  }));
  lists.topics.items = topics;
  showState(...state(status));
  byId("stale").hidden = true;
  document.querySelector("main").classList.remove("stale");
}

function renderRules({ topics, origin, routes }) {
  const rest = topics.length > 3 ? ` and ${number(topics.length - 3)} more` : "";
  show(byId("origin"), `reading ${topics.slice(0, 3).join(", ")}${rest}`);
  byId("origin").title = origin;
  lists.rules.items = routes;
}

async function get(path) {
  const response = await fetch(path, { signal: AbortSignal.timeout(GIVE_UP_MS) }).catch(() => {
    throw new NoStatus("The service does not answer");
  });
  if (!response.ok) throw new NoStatus(`The request for the status got HTTP ${response.status}`);
  return response.json();
}

async function poll() {
  clearTimeout(nextPoll);
  const [own, askedAt] = [++latestPoll, new Date()];
  const isLatest = () => own === latestPoll;
  const overdue = setTimeout(() => isLatest() && markStale("The service does not answer"), OVERDUE_MS);
  try {
    const query = new URLSearchParams({ rules_id: shown.rulesId });
    if (chartedTable !== null) query.set("table", chartedTable);
    const status = await get(`status.json?${query}`);
    if (!isLatest()) return;
    if (status.uptime_seconds === shown.uptime) throw new NoStatus("A cache repeats an old answer");
    if (status.rules) renderRules(status.rules);
    render(status);
    shown = { at: askedAt, uptime: status.uptime_seconds, rulesId: status.rules_id };
  } catch (error) {
    if (isLatest()) markStale(error instanceof NoStatus ? error.message : "The answer is not a status");
  } finally {
    clearTimeout(overdue);
    if (isLatest()) nextPoll = setTimeout(poll, POLL_MS);
  }
}

// Out of turn, as after a click or when a browser wakes a tab whose timers it had stopped.
function pollNow() {
  if (shown.at && Date.now() - shown.at > POLL_MS + OVERDUE_MS) markStale("Waiting for an answer");
  poll();
}

function chartTable(table) {
  chartedTable = table;
  pollNow();
}

byId("routes").addEventListener("click", ({ target }) => {
  const table = target.closest("button, .trend")?.closest("tr").dataset.table;
  if (table === undefined) return;
  chartTable(table === chartedTable ? null : table);
  byId("traffic").scrollIntoView({ block: "nearest", behavior: "smooth" });
});
byId("chart-all").addEventListener("click", () => chartTable(null));
byId("search").addEventListener("input", ({ target }) => {
  for (const list of Object.values(lists)) list.search(target.value);
});
document.addEventListener("visibilitychange", () => document.hidden || pollNow());

poll();
