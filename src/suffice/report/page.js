"use strict";
// Users' text reaches the page only as text nodes, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const PAGE = 20, MOST_PRINTED = 500, WIDTH = 480, HEIGHT = 36, CHIP = 52, MOST_BARS = 60;
const place = new Map(data.features.map((feature, at) => [feature.name, at]));
const byNumber = new Map(data.rows.map((row) => [row.n, row]));
let matches = data.rows, first = 0, shown = null, texts = null;

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const quiet = (...children) => html("p", { class: "quiet" }, children);
const word = (value) => (value === null ? "missing" : String(value));
const count = (number) => number.toLocaleString("en");
const amount = (value) => (value === "inf" ? Infinity : value === "-inf" ? -Infinity : Number(value));
const short = (number) => number.toLocaleString("en", { maximumSignificantDigits: 7, notation: Math.abs(number) < 1e12 ? "standard" : "scientific" });
const conditions = (row) => (row.conditions ?? []).map((at) => data.pool[at]);
const tag = (row) => row.error
  ? html("span", { class: "tag bad" }, "bad row")
  : html("span", { class: `tag c${row.label % 6}` }, data.classes[row.label]);

// Heights are square roots of counts, so that rare values show beside common ones.
function bar(x, width, number, most, inside, title) {
  const height = Math.max(number ? 1.5 : 0.5, HEIGHT * Math.sqrt(number / most));
  const box = { x, y: 8 + HEIGHT - height, width: Math.max(width, 0.5), height, class: inside ? "in" : "out" };
  return svg("rect", box, svg("title", {}, title));
}
const band = (x, width) => svg("rect", { x, y: 8, width: Math.max(width, 2), height: HEIGHT, class: "range" });
const mark = (x) => svg("path", { d: `M${x - 5} 0h10l-4.2 7v${HEIGHT + 1}h-1.6v${-HEIGHT - 1}z`, class: "mark" });
const label = (x, text, anchor = "middle") => svg("text", { x, y: HEIGHT + 21, "text-anchor": anchor }, text);

function slots(items, left, width, most) {
  const step = width / items.length, letters = Math.floor(step / 6);
  const crowded = letters < 8 && items.some(({ name }) => name.length > letters); // then only the row's own is named
  return items.flatMap(({ name, number, inside, own }, at) => {
    const x = left + at * step, middle = x + step / 2, room = crowded ? 24 : letters;
    const text = name.length > room ? name.slice(0, room - 1) + "\u2026" : name, half = 3.3 * text.length;
    return [
      inside && band(x, step),
      bar(x + step * 0.1, step * 0.8, number, most, inside, `${name}: ${count(number)} rows`),
      (own || !crowded) && label(crowded ? Math.min(Math.max(middle, left + half), left + width - half) : middle, text),
      own && mark(middle),
    ];
  });
}

function categories(feature, condition, value) {
  const key = (own) => (typeof own === "boolean" ? Number(own) : own), admitted = new Set(condition.values.map(key));
  let items = feature.values.map((own, at) => (
    { name: word(own), number: feature.counts[at], inside: admitted.has(key(own)), own: key(own) === key(value) }));
  if (feature.other || condition.other) {
    items.push({ name: "(other)", number: feature.other, inside: condition.other, own: value !== null && !items.some((item) => item.own) });
  }
  if (items.length > MOST_BARS) items = items.sort((a, b) => b.own - a.own || b.number - a.number).slice(0, MOST_BARS);
  return items;
}

function numbers(feature, condition, value, width, most) {
  const x = (number) => Math.min(1, Math.max(0, (number - feature.start) / (feature.stop - feature.start))) * width;
  const [low, high] = condition.low === null ? [Infinity, -Infinity] : [amount(condition.low), amount(condition.high)];
  const step = width / feature.counts.length, size = (feature.stop - feature.start) / feature.counts.length;
  const parts = low <= high ? [band(x(low), x(high) - x(low))] : [];
  feature.counts.forEach((number, at) => {
    const from = at * step, to = from + step - 1, middle = feature.start + (at + 0.5) * size;
    const title = `near ${short(middle)}: ${count(number)} rows`;
    parts.push(bar(from, to - from, number, most, size === 1 && low <= middle && middle <= high, title));
    const start = Math.max(from, x(low)), stop = Math.min(to, x(high));
    if (size !== 1 && start < stop) parts.push(bar(start, stop - start, number, most, true, title));
  });
  parts.push(label(0, short(feature.least), "start"), label(width, short(feature.most), "end"));
  return value === null ? parts : [...parts, mark(x(amount(value)))];
}

function strip(condition, value) {
  const feature = data.features[place.get(condition.feature)];
  const most = feature.counts.reduce((a, b) => Math.max(a, b), Math.max(1, feature.missing, feature.other ?? 0));
  const gap = feature.missing || condition.missing, width = gap ? WIDTH - CHIP - 12 : WIDTH;
  const flags = () => [false, true].map((own) => ({
    name: String(own), number: feature.counts[own - feature.least] ?? 0, own: own === value,
    inside: condition.low !== null && amount(condition.low) <= own && own <= amount(condition.high) }));
  const parts = feature.values ? slots(categories(feature, condition, value), 0, width, most)
    : feature.flag ? slots(flags(), 0, width, most) : numbers(feature, condition, value, width, most);
  const missing = { name: "missing", number: feature.missing, inside: condition.missing, own: value === null };
  const view = { viewBox: `-6 0 ${WIDTH + 12} ${HEIGHT + 25}`, role: "img", "aria-label": condition.text };
  return svg("svg", view, parts, gap && slots([missing], WIDTH - CHIP, CHIP, most));
}

function changes(row, pairs) {
  return pairs.map(([at, value]) => `${data.features[at].name} = ${word(value)} (was ${word(row.values[at])})`).join(", ");
}

function reason(row) {
  const parts = [html("h3", {}, "Reason")];
  for (const condition of conditions(row)) {
    const value = row.values[place.get(condition.feature)];
    const words = html("div", {}, html("code", {}, condition.text), quiet(`This row: ${word(value)}`));
    parts.push(html("div", { class: "condition" }, words, strip(condition, value)));
  }
  parts.push(html("p", row.cut ? { class: "notice" } : {}, data.pool[row.proved]));
  if (row.own !== undefined) {
    const [unread, rule] = data.pool[row.own];
    parts.push(html("p", {}, `The model never reads ${unread.join(", ")}. Its own reason: `, html("code", {}, rule)));
  }
  const key = row.conditions.length ? "Blue values meet the condition, bars show this table's rows on a square-root scale, and the orange mark is this row. " : "";
  return [...parts, quiet(`${key}Space: ${data.pool[row.space]}.`)];
}

function whyNot(row) {
  if (!row.change) return [];
  const [changed, outcome, proved] = row.change;
  const pairs = Object.entries(changed).map(([name, value]) => [place.get(name), value]);
  const rule = pairs.length > 0 && html("p", {}, "With ", html("code", {}, changes(row, pairs)), " the decision is ", html("b", {}, outcome), ".");
  return [html("h3", {}, "Why not otherwise"), rule, quiet(data.pool[proved])];
}

function evidence(row) {
  if (!row.witnesses?.length) return [];
  const lines = conditions(row).slice(0, row.witnesses.length).map((condition, at) => {
    const flat = row.witnesses[at], pairs = flat.flatMap((part, n) => (n % 2 ? [] : [[part, data.pool[flat[n + 1]]]]));
    return html("tr", {}, html("td", {}, condition.feature), html("td", { class: "wide" }, changes(row, pairs)));
  });
  const lead = quiet("Each condition is needed: without it, this row would match the rest and get another decision.");
  return [html("h3", {}, "Evidence"), lead, html("table", {}, lines)];
}

function page(row) {
  const cells = [...data.extra.map((name, at) => [name, row.extra[at]]), ...data.features.map(({ name }, at) => [name, word(row.values[at])])];
  const values = cells.map(([name, value]) => html("div", {}, html("div", { class: "quiet" }, name), value));
  const protection = row.protected ? [html("h3", {}, "Protected features"), html("p", {}, data.pool[row.protected[1]])] : [];
  const body = row.error ? html("p", { class: "notice" }, row.error) : [reason(row), whyNot(row), protection, evidence(row)].flat();
  return html("article", {}, html("h2", {}, `Row ${row.n} `, tag(row)), body, html("h3", {}, "The row"), html("div", { class: "values" }, values));
}

const filters = new Map([
  ["all", ["All rows", () => true]],
  ...data.classes.map((name, at) => [`class-${at}`, [`Decision: ${name}`, (row) => row.label === at]]),
  ["bad", ["Bad rows", (row) => row.error]],
  ["cut", ["Cut short", (row) => row.cut]],
  ...["flips", "proxy", "partial", "independent", "undecided"].filter(() => data.rows.some((row) => row.protected))
    .map((verdict) => [verdict, [`Protected: ${verdict}`, (row) => row.protected?.[0] === verdict]]),
]);

// Every word must occur in a row's text. A row whose number or ID is the whole query comes first.
function search() {
  const query = $("search").value.trim().toLowerCase(), words = query.split(/\s+/).filter(Boolean);
  if (words.length) {
    texts ??= new Map(data.rows.map((row) => [row, [row.n, ...row.extra, ...row.values.map(word), row.error ?? data.classes[row.label],
      ...conditions(row).map((condition) => condition.text)].join("\n").toLowerCase()]));
  }
  const chosen = filters.get($("filter").value)[1];
  const found = data.rows.filter((row) => chosen(row) && words.every((own) => texts.get(row).includes(own)));
  const rank = (row) => (row.extra.some((cell) => cell.toLowerCase() === query) ? 0 : 2) + (String(row.n) === query ? 0 : 1);
  matches = query ? [0, 1, 2, 3].flatMap((level) => found.filter((row) => rank(row) === level)) : found;
  show(matches[0] ?? null);
}

function show(row) {
  shown = row;
  first = Math.max(0, Math.floor(matches.indexOf(row) / PAGE) * PAGE);
  $("pages").replaceChildren(row ? page(row) : quiet("No row matches."));
  list();
}

function list() {
  const part = matches.slice(first, first + PAGE);
  $("list").replaceChildren(...part.map((row) => html("li", {}, html("a",
    { href: `#row-${row.n}`, ...(row === shown && { "aria-current": "true" }) },
    html("b", {}, row.n), html("span", { class: "quiet" }, row.extra[data.identifier]), tag(row)))));
  $("matches").textContent = part.length ? `${count(first + 1)} to ${count(first + part.length)} of ${count(matches.length)}` : "0 rows";
  $("earlier").disabled = first === 0;
  $("later").disabled = first + PAGE >= matches.length;
  $("print").disabled = !matches.length || matches.length > MOST_PRINTED;
  $("print").title = `A page for each matching row, up to ${MOST_PRINTED}`;
}

function route() {
  const [, number] = location.hash.match(/^#row-(\d+)$/) ?? [], [, filter] = location.hash.match(/^#rows\?(.+)$/) ?? [];
  const onRows = location.hash.startsWith("#row"), row = byNumber.get(Number(number));
  $("summary-view").hidden = onRows;
  $("rows-view").hidden = !onRows;
  $(onRows ? "to-rows" : "to-summary").setAttribute("aria-current", "page");
  $(onRows ? "to-summary" : "to-rows").removeAttribute("aria-current");
  if (filters.has(filter) || (row && !matches.includes(row))) {
    $("search").value = "";
    $("filter").value = filters.has(filter) ? filter : "all";
    search();
  }
  if (onRows) show(number === undefined ? shown ?? matches[0] ?? null : row ?? null);
}

$("filter").append(...[...filters].map(([value, [name]]) => html("option", { value }, name)));
$("search").oninput = $("filter").onchange = () => {
  history.replaceState(null, "", "#rows");
  search();
};
$("earlier").onclick = () => { first -= PAGE; list(); };
$("later").onclick = () => { first += PAGE; list(); };
$("print").onclick = () => {
  $("pages").replaceChildren(...matches.map(page));
  addEventListener("afterprint", () => show(shown), { once: true });
  print();
};
addEventListener("hashchange", route);
route();
