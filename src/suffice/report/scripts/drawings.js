// A row's value and its conditions, drawn over the table's rows. They are plain elements, so labels keep their size.
const BINS = 40, MOST_NAMED = 6;
const percent = (share) => `${(100 * Math.min(1, Math.max(0, share))).toFixed(2)}%`;
const same = (a, b) => a === b || (typeof a !== "string" && typeof b !== "string" && a !== null && b !== null && +a === +b);

function meets(condition, feature, value) {
  if (value === null) return condition.missing;
  if (!condition.values) return condition.low !== null && amount(condition.low) <= amount(value) && amount(value) <= amount(condition.high);
  const among = (values) => values.some((own) => same(own, value));
  return among(condition.values) || (condition.other && !among(feature.listed ?? []));
}

// Each value that some row with a decision has, and in how many. The commonest come first.
function tally(feature) {
  if (!feature.tally) {
    const counts = new Map();
    data.labels.codes.forEach((decided, at) => decided && counts.set(cell(feature, at), (counts.get(cell(feature, at)) ?? 0) + 1));
    feature.tally = [...counts].sort((a, b) => b[1] - a[1]);
  }
  return feature.tally;
}

const drawing = (label, ...children) => html("div", { class: "drawing", role: "img", "aria-label": label }, children);
const mark = (share, kind = "") => html("div", { class: `mark ${kind}`, style: `left:${percent(share)}` });
const band = (from, to) => html("div", { class: "range", style: `left:${percent(from)};right:${percent(1 - to)}` });
const axis = (...labels) => html("div", { class: "axis" }, labels.map((text) => html("span", {}, text)));

// Text that stands at a share of the width, and never leaves it.
const pin = (share, text, kind = "") =>
  html("div", { class: "line" }, html("span", { class: kind, style: `left:${percent(share)};translate:-${percent(share)}` }, text));

function shares(items, most) {
  return html("div", { class: "shares" }, items.map(({ name, rows, inside, own }) => [
    html("span", {}, inside && "✓"),
    html("span", { class: own ? "own" : "" }, name, own && ": this row"),
    html("span", {}, html("i", { class: inside ? "in" : "out", style: `width:max(2px,${percent(rows / most)})` })),
    html("span", {}, counted(rows, "row")),
  ]));
}

// The row's own value and the commonest have a bar each. The rest share two: those that meet the condition, and not.
function categories(items) {
  const named = items.filter((item, at) => item.own || at < MOST_NAMED || items.length <= MOST_NAMED + 2);
  const rest = [true, false].flatMap((inside) => {
    const own = items.filter((item) => item.inside === inside && !named.includes(item));
    const rows = own.reduce((sum, item) => sum + item.rows, 0);
    return own.length > 1 ? [{ name: `${count(own.length)} other values`, rows, inside }] : own;
  });
  const bars = [...named, ...rest];
  return shares(bars, Math.max(...bars.map(({ rows }) => rows)));
}

function span(conditions) {
  if (conditions.some(({ low }) => low === null)) return null;
  return [Math.max(...conditions.map(({ low }) => amount(low))), Math.min(...conditions.map(({ high }) => amount(high)))];
}

function histogram(items, conditions, value) {
  const numbers = items.filter((item) => Number.isFinite(amount(item.value)));
  const least = numbers.reduce((a, b) => Math.min(a, b.value), Infinity), most = numbers.reduce((a, b) => Math.max(a, b.value), -Infinity);
  const whole = numbers.every((item) => Number.isInteger(item.value)); // then no bin gets more whole numbers than another
  const step = whole ? Math.ceil((most - least + 1) / BINS) : most / BINS - least / BINS;
  const bins = Array.from({ length: whole ? Math.ceil((most - least + 1) / step) : BINS }, () => ({ in: 0, out: 0 }));
  const x = (number) => (number / step - (least - whole / 2) / step) / bins.length;
  for (const item of numbers) {
    bins[Math.max(0, Math.min(bins.length - 1, Math.floor(x(item.value) * bins.length)))][item.inside ? "in" : "out"] += item.rows;
  }
  const tallest = Math.max(...bins.map((bin) => bin.in + bin.out)), range = span(conditions);
  const bars = bins.map((bin, at) => {
    const from = least + at * step, title = `${short(from)} to ${short(from + step - whole)}: ${counted(bin.in + bin.out, "row")}`;
    const part = (kind) => bin[kind] > 0 && html("div", { class: kind, style: `height:max(2px,${percent(bin[kind] / tallest)})` });
    return html("div", { class: "bin", title }, part("out"), part("in"));
  });
  const others = items.filter((item) => !Number.isFinite(amount(item.value))), drawn = Number.isFinite(amount(value));
  return [
    drawn && pin(x(value), `this row: ${value}`, "own"),
    html("div", { class: "plot" }, range && band(x(range[0]), x(range[1])), bars, drawn && mark(x(value))),
    axis(short(least), `tallest bar: ${counted(tallest, "row")}`, short(most)),
    others.length > 0 && shares(others, Math.max(tallest, ...others.map(({ rows }) => rows))),
  ];
}

// The drawing of one feature's conditions, and how many of the table's rows meet them.
function conditionDrawing({ feature, exact, bounds }, value) {
  const conditions = [...exact, ...bounds];
  if (data.alone || !conditions.length) return [];
  const items = tally(feature).map(([own, rows]) => ({
    value: own, name: word(own), rows, own: own === value, inside: conditions.every((condition) => meets(condition, feature, own)),
  }));
  const total = (some) => some.reduce((sum, { rows }) => sum + rows, 0);
  const words = `${count(total(items.filter(({ inside }) => inside)))} of this table's ${counted(total(items), "row")} meet it`;
  const numeric = !feature.listed && items.filter((item) => typeof item.value === "number").length > 2;
  return [drawing(`${feature.name}: ${words}`, numeric ? histogram(items, conditions, value) : categories(items)), words];
}

// A probability stands on a scale from 0 to 1. Any other score has no scale, and only its side of the cut shows.
function scoreDrawing({ value, cut, unit }) {
  if (typeof value !== "number" || typeof cut !== "number") return para(html("span", { class: "own" }, String(value)));
  const side = Math.sign(value - cut) / 4, [own, other] = unit === "probability" ? [value, cut] : [0.5 + side, 0.5 - side];
  const labels = [`this row: ${value}`, `${data.contest ? "next class" : "cut"}: ${cut}`];
  const plot = html("div", { class: "plot flat" }, mark(other, "cut"), mark(own));
  return drawing(labels.join("; "), pin(own, labels[0], "own"), plot, pin(other, labels[1]));
}
