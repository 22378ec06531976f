// Making elements and spelling figures. Names come from users' data, so they only become text.

const digits = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const byId = (id) => document.getElementById(id);
export const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
export const number = (value) => digits.format(value);
export const clock = (date) => date.toLocaleTimeString("en-GB");
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

export function rate(value) {
  if (value === 0 || value >= 10) return number(value);
  return value < 0.1 ? "<0.1" : value.toFixed(1);
}

export function percent(part, whole) {
  if (!whole) return "–";
  if (part === 0 || part === whole) return part ? "100%" : "0%";
  // A single dropped or kept event must not round away.
  const share = (100 * part) / whole;
  return share < 1 ? "<1%" : share > 99 ? ">99%" : `${Math.round(share)}%`;
}

export function duration(seconds) {
  const units = [[86400, "d"], [3600, "h"], [60, "min"]];
  const [size, unit] = units.find(([each]) => seconds >= 2 * each) ?? [1, "s"];
  return `${Math.floor(seconds / size)} ${unit}`;
}

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

export const labelled = (label, ...text) =>
  element("div", "", element("span", "label", label), ...text);

// Changes only what differs, so that a selection, the focus and an open list outlive a refresh.
export function show(parent, ...children) {
  children.forEach((child, index) => {
    const made = typeof child === "string" ? new Text(child) : child;
    const old = parent.childNodes[index];
    if (!old) parent.append(made);
    else if (old.nodeName !== made.nodeName) old.replaceWith(made);
    else if (!old.isEqualNode(made)) update(old, made);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function update(old, made) {
  if (old instanceof Text) return void (old.data = made.data);
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !made.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of made.attributes) old.setAttribute(name, value);
  show(old, ...made.childNodes);
}
