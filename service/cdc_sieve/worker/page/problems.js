// A card for each kind of problem, in the service's order, which is worst first.

import { element, labelled, number } from "./elements.js";

const CASES_IN_VIEW = 3;

const CODE = /(?<=^|[\s(])`([^`]+)`(?=$|[\s.,;:)])/;

// A nested field's path has backticks of its own, which a line of YAML must keep to be copied.
function withCode(text) {
  const parts = text.split(CODE);
  if (parts.some((part) => part.includes("`"))) return [text];
  return parts.map((part, index) => (index % 2 ? element("code", "", part) : part));
}

function explanation({ keys, cause, fix }, kind) {
  const names = (some) => some.map((key) => element("div", "name", key));
  // An error in the rules points at its place with a caret, so its lines must stay aligned.
  const isLaidOut = kind === "rules_reload_failed";
  return element(
    "div",
    "case",
    ...withRest(names(keys.filter(Boolean)), keys.length - CASES_IN_VIEW),
    isLaidOut ? element("pre", "", cause) : cause && labelled("Cause", ...withCode(cause)),
    fix && labelled("Fix", ...withCode(fix)),
  );
}

function withRest(items, hiddenCount) {
  if (items.length <= CASES_IN_VIEW) return items;
  const summary = element("summary", "", `${number(hiddenCount)} more`);
  const rest = element("details", "", summary, ...items.slice(CASES_IN_VIEW));
  return [...items.slice(0, CASES_IN_VIEW), rest];
}

export function problemCard({ kind, severity, title, cases }) {
  const alike = Map.groupBy(cases, ({ cause, fix }) => `${cause}\n${fix}`);
  const groups = [...alike.values()].map((all) => ({ ...all[0], keys: all.map(({ key }) => key) }));
  const hiddenCount = groups.slice(CASES_IN_VIEW).flatMap(({ keys }) => keys).length;
  const note = cases.length > 1 ? `${severity} · ${number(cases.length)} cases` : severity;
  return element(
    "article",
    severity,
    element("h2", "", element("span", "title", title), element("span", "quiet", note)),
    ...withRest(groups.map((group) => explanation(group, kind)), hiddenCount),
  );
}
