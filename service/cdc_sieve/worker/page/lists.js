// A table's body: searched, sorted by its headings, and cut short until more is asked for.

import { element, number, show } from "./elements.js";

const FIRST_ITEMS = 50;
const MORE_ITEMS = 1000;
const compareNames = new Intl.Collator("en", { numeric: true }).compare;

// An unknown figure sorts as the greatest, since it is the one to look into.
function compare(one, other) {
  if (typeof one === "string") return compareNames(one, other);
  return (one ?? Number.MAX_VALUE) - (other ?? Number.MAX_VALUE);
}

export class List {
  #items = [];
  #words = [];
  #limit = FIRST_ITEMS;
  #body;
  #section;
  #options;

  // `rowsOf` gives an item's rows, `textOf` what a search looks in, and `empty` is for no item.
  constructor(body, options) {
    this.#body = body;
    this.#section = body.closest("section");
    this.#options = options;
    for (const heading of this.#section.querySelectorAll("[data-sort]")) {
      heading.addEventListener("click", () => this.#sortBy(heading));
    }
    this.#section.querySelector(".more").addEventListener("click", () => {
      this.#limit += MORE_ITEMS;
      this.#draw();
    });
  }

  set items(items) {
    this.#items = items;
    this.#draw();
  }

  search(text) {
    this.#words = text.toLowerCase().split(/\s+/).filter(Boolean);
    this.#draw();
  }

  #sortBy(heading) {
    const first = heading.classList.contains("number") ? "descending" : "ascending";
    const reversed = { ascending: "descending", descending: "ascending" }[heading.ariaSort];
    this.#section.querySelector("[aria-sort]").ariaSort = null;
    heading.ariaSort = reversed ?? first;
    this.#draw();
  }

  #draw() {
    const { rowsOf, textOf, empty } = this.#options;
    const found = this.#items.filter((item) =>
      this.#words.every((word) => textOf(item).toLowerCase().includes(word)));
    const heading = this.#section.querySelector("[aria-sort]");
    if (heading) {
      const [field, sign] = [heading.dataset.sort, heading.ariaSort === "ascending" ? 1 : -1];
      found.sort((one, other) => sign * compare(one[field], other[field]));
    }
    const rows = found.slice(0, this.#limit).flatMap(rowsOf);
    if (!rows.length) {
      const note = element("td", "quiet", this.#items.length ? "Nothing fits the search." : empty);
      note.colSpan = this.#section.querySelectorAll("th").length;
      rows.push(element("tr", "note", note));
    }
    show(this.#body, ...rows);
    const [more, rest] = [this.#section.querySelector(".more"), found.length - this.#limit];
    more.hidden = rest <= 0;
    const all = `Show all ${number(found.length)}`;
    show(more, rest > MORE_ITEMS ? `Show ${number(MORE_ITEMS)} more of ${number(rest)}` : all);
  }
}
