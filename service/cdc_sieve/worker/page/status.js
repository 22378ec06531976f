// Polls status.json. Names come from users' data, so they only ever become text nodes.

const POLL_MS = 2000;
const MAX_HALTS_SHOWN = 20;
const REASONS = {
  skipped: "skipped",
  where: "outside where",
  unchanged: "unchanged",
  format: "no place in output",
  "dead-letter": "dead-lettered",
  skip: "unreadable, skipped",
};

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const total = (counts) => sum(Object.values(counts));
const digits = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const number = (value) => (value === null ? "–" : digits.format(value));
const rate = (value) => (value > 0 && value < 10 ? value.toFixed(1) : number(value));

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const row = (...cells) => element("tr", "", ...cells);
const cell = (...children) => element("td", "", ...children);
const labelled = (label, ...text) => element("div", "", element("span", "label", label), ...text);
const count = (value, tone = "") => element("td", `number ${value ? tone : "quiet"}`, number(value));
const withCode = (text) =>
  text.split("`").map((part, index) => (index % 2 ? element("code", "", part) : part));

function percent(part, whole) {
  if (!whole) return "–";
  if (part === 0 || part === whole) return part ? "100%" : "0%";
  // A single dropped or kept event must not round away.
  const share = (100 * part) / whole;
  return share < 1 ? "<1%" : share > 99 ? ">99%" : `${Math.round(share)}%`;
}

function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

// Unchanged parts stay as they are, so that their text can be selected and copied.
const shown = new Map();
function show(id, data, render) {
  const text = JSON.stringify(data);
  if (shown.get(id) !== text) byId(id).replaceChildren(...render(data));
  shown.set(id, text);
}

function rowsOr(message, rows) {
  if (rows.length) return rows;
  return [row(Object.assign(element("td", "quiet", message), { colSpan: 8 }))];
}

function routeRow({ table, route, perSecond, totals, dropped, failed }) {
  const bar = element("div", "bar", ...totals.map(() => element("span", "")));
  totals.forEach((part, index) => (bar.children[index].style.flexGrow = part));
  const reasons = Object.entries(dropped).map(([reason, operations]) => {
    const parts = Object.entries(operations)
      .sort(([, one], [, other]) => other - one)
      .map(([name, events]) => `${number(events)}\u00a0${name}`);
    return labelled(REASONS[reason], parts.join(", "));
  });
  const failures = Object.entries(failed).map(([how, events]) => labelled(REASONS[how], number(events)));
  return row(
    element("td", table ? "name" : "quiet", table || "no table"),
    cell(route),
    element("td", "number", rate(perSecond)),
    cell(element("div", "share", bar, percent(totals[0], sum(totals)))),
    count(totals[0]),
    count(totals[1]),
    count(totals[2], "bad"),
    cell(...reasons, ...failures),
  );
}

function ruleRow({ table, topics, route, to, passes, skips, details }) {
  const lines = details.map(([label, text]) =>
    labelled(label, label === "where" ? element("code", "", text) : text));
  if (skips.length) lines.unshift(labelled("skips", passes.length ? skips.join(", ") : "everything"));
  return row(
    cell(
      element("div", table ? "name" : "quiet", table ?? "any other"),
      topics.length ? labelled("on", topics.join(", ")) : "",
    ),
    cell(route),
    cell(element("code", "", to)),
    cell(...(lines.length ? lines : [labelled("passes", "everything")])),
  );
}

function problems([halted, reloadError]) {
  const problem = (title, ...body) => element("article", "", element("h2", "bad", title), ...body);
  const cards = halted.slice(0, MAX_HALTS_SHOWN).map(({ topic, partition, offset, cause, fix }) =>
    problem(
      `${topic}, partition ${partition}, has halted at offset ${offset}`,
      labelled("Cause", ...withCode(cause)),
      labelled("Fix", ...withCode(fix)),
    ));
  if (halted.length > MAX_HALTS_SHOWN) {
    cards.push(problem(`${halted.length - MAX_HALTS_SHOWN} more have halted`, "readyz lists them all."));
  }
  if (reloadError) {
    cards.push(problem("New rules were refused; the old ones stay", element("pre", "", reloadError)));
  }
  return cards;
}

function showState(text, tone) {
  if (byId("state").textContent !== text) byId("state").textContent = text;
  byId("state").className = `state ${tone}`;
}

function state({ unhealthy, not_ready, halted, reload_error }) {
  if (unhealthy) return [`Stuck: ${unhealthy}`, "bad"];
  if (not_ready) return [`Not ready: ${not_ready}`, "warning"];
  if (halted.length) return ["Running, with a halt", "warning"];
  return reload_error ? ["Running on old rules", "warning"] : ["Running", "good"];
}

let previous = null;

function render(status) {
  const elapsed = previous ? status.uptime_seconds - previous.uptime : 0;
  const counts = new Map();
  // There is no rate on the first poll, nor on the one after a restart.
  function perSecond(key, events) {
    counts.set(key, events);
    const grown = events - (previous?.counts.get(key) ?? 0);
    return elapsed > 0 && grown >= 0 ? grown / elapsed : null;
  }
  const routes = status.routes.map((route) => {
    const dropped = sum(Object.values(route.dropped).map(total));
    const totals = [total(route.kept), dropped, total(route.failed)];
    const key = JSON.stringify([route.table, route.route]);
    return { ...route, totals, perSecond: perSecond(key, sum(totals)) };
  });
  const kept = sum(routes.map(({ totals }) => totals[0]));

  showState(...state(status));
  byId("about").textContent = `version ${status.version} · up ${duration(status.uptime_seconds)}`;
  byId("rate").textContent = rate(perSecond("all", status.consumed));
  byId("consumed").textContent = number(status.consumed);
  byId("share").textContent = percent(kept, sum(routes.map(({ totals }) => sum(totals))));
  byId("lag").textContent = number(sum(status.topics.map(({ lag }) => lag)));
  byId("halted").textContent = number(status.halted.length);
  byId("halted").className = status.halted.length ? "bad" : "";
  byId("origin").textContent = `reading ${status.rules.topics.join(", ")}`;
  byId("origin").title = status.rules.origin;
  show("problems", [status.halted, status.reload_error], problems);
  show("routes", routes, (all) => rowsOr("No event has arrived yet.", all.map(routeRow)));
  show("rules", status.rules.routes, (all) => all.map(ruleRow));
  show("topics", status.topics, (all) =>
    rowsOr("This replica owns no partition.", all.map(({ topic, partitions, lag }) =>
      row(cell(topic), count(partitions), count(lag)))));
  previous = { uptime: status.uptime_seconds, counts };
}

async function poll() {
  const status = await fetch("status.json", { signal: AbortSignal.timeout(10_000) })
    .then((response) => response.json())
    .catch(() => null);
  setTimeout(poll, POLL_MS);
  document.querySelector("main").classList.toggle("stale", status === null);
  if (status === null) showState("No answer from the service", "bad");
  else render(status);
}

poll();
