// Events a second over time. The service keeps the history, so it is there when the page opens.

import { clock, element, rate, shape, show, sum } from "./elements.js";

const HEIGHT = 150;
const MARGIN = { top: 10, right: 4, bottom: 22, left: 44 };
const TICK_SECONDS = 300;
const TREND_STEPS = 30;
const SERIES = { events: "read", kept: "kept", failed: "failed" };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

function roundedUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return unit * [1, 1.5, 2, 3, 4, 5, 6, 8, 10].find((factor) => factor * unit >= value);
}

// Each span is [left, right, top], and they follow one another.
function area(name, spans, floor) {
  const edge = spans.map(([, right, top]) => `V${top.toFixed(1)}H${right.toFixed(1)}`).join("");
  return shape("path", { class: name, d: spans.length ? `M${spans[0][0]} ${floor}${edge}V${floor}` : "" });
}

export function sparkline(rates) {
  const [peak, first] = [Math.max(...rates) || 1, TREND_STEPS - rates.length];
  const spans = rates.map((each, at) => [first + at, first + at + 1, 20 - (20 * each) / peak]);
  const frame = { viewBox: `0 0 ${TREND_STEPS} 20`, preserveAspectRatio: "none", "aria-hidden": true };
  return shape("svg", frame, area("events", spans, 20));
}

export class Chart {
  #plot;
  #reading;
  #data = null;
  #pointer = null;

  constructor(plot, reading) {
    this.#plot = plot;
    this.#reading = reading;
    const follow = (x) => {
      this.#pointer = x;
      this.#draw();
    };
    for (const name of ["pointermove", "pointerdown"]) {
      plot.addEventListener(name, ({ clientX }) => follow(clientX - plot.getBoundingClientRect().x));
    }
    plot.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || follow(null));
    new ResizeObserver(() => this.#draw()).observe(plot);
  }

  // Times are the service's uptime, which is `now` at this moment.
  update({ steps, window_seconds: seconds }, now) {
    const inView = steps
      .filter(([, until]) => until > now - seconds)
      .map(([from, until, events, kept, failed]) => ({ from, until, events, kept, failed }));
    this.#data = { steps: inView, seconds, now, startedAtMs: Date.now() - 1000 * now };
    this.#draw();
  }

  #draw() {
    if (!this.#data) return;
    const { steps, seconds, now } = this.#data;
    const [right, floor] = [this.#plot.clientWidth - MARGIN.right, HEIGHT - MARGIN.bottom];
    const peak = Math.max(0, ...steps.map((step) => step.events / (step.until - step.from)));
    const top = roundedUp(peak || 1);
    const x = (at) => right - (right - MARGIN.left) * Math.min((now - at) / seconds, 1);
    const y = (value) => floor - ((floor - MARGIN.top) * value) / top;

    const grid = [0, top / 2, top].flatMap((value) => [
      shape("line", { x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
      shape("text", { x: MARGIN.left - 8, y: y(value) + 4, "text-anchor": "end" }, compact.format(value)),
    ]);
    for (let ago = 0; ago <= seconds; ago += TICK_SECONDS) {
      const anchor = ago === 0 ? "end" : ago === seconds ? "start" : "middle";
      const at = { x: x(now - ago), y: HEIGHT - 5, "text-anchor": anchor };
      grid.push(shape("text", at, ago ? `−${ago / 60} min` : "now"));
    }
    const areas = Object.keys(SERIES).map((name) => {
      // One failed event among millions must still leave a mark.
      const height = (step) => Math.min(y(step[name] / (step.until - step.from)), step[name] ? floor - 2 : floor);
      return area(name, steps.map((step) => [x(step.from), x(step.until), height(step)]), floor);
    });
    const pointed = steps.find((step) => x(step.from) <= this.#pointer && this.#pointer < x(step.until));
    if (pointed) {
      const middle = x((pointed.from + pointed.until) / 2);
      areas.push(shape("line", { class: "cursor", x1: middle, x2: middle, y1: MARGIN.top, y2: floor }));
    }
    const frame = { height: HEIGHT, role: "img", "aria-label": `Events per second, at most ${rate(peak)}` };
    show(this.#plot, shape("svg", frame, ...grid, ...areas));
    this.#read(pointed ? [pointed] : steps, pointed);
  }

  #read(steps, pointed) {
    const seconds = sum(steps.map(({ from, until }) => until - from));
    const figures = Object.entries(SERIES).map(([name, word]) => {
      const perSecond = seconds ? rate(sum(steps.map((step) => step[name])) / seconds) : "–";
      return element("span", `key ${name}`, `${perSecond} ${word}`);
    });
    const when = pointed ? `at ${clock(new Date(this.#data.startedAtMs + 1000 * pointed.until))}` : "on average";
    show(this.#reading, ...figures, element("span", "quiet", `per second, ${when}`));
  }
}
