// The rows, as packing.py wrote them. A row is known by its place in the file, which need not be its number.
let data;

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

async function unpack(node) {
  const reader = new Response(bytesOf(node.textContent)).body.pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(reader).arrayBuffer());
  let offset = bytes.indexOf(0);
  const [about, heads] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset++)));
  const tables = heads.map(([length, columns]) => new Map(columns.map(([name, values, width]) => {
    const codes = new Uint32Array(length);
    for (let place = 0; place < width; place++) {
      for (let at = 0; at < length; at++) codes[at] |= bytes[offset++] << (8 * place);
    }
    return [name, { values: [undefined].concat(values), codes }];
  })));
  return [about, ...tables];
}

const cell = (column, at) => column?.values[column.codes[at]];
const record = (columns, at) =>
  Object.fromEntries([...columns].filter(([, own]) => own.codes[at]).map(([name, own]) => [name, cell(own, at)]));

// A test of rows, which asks about each distinct value only once.
function where(column, test) {
  const passes = column.values.map((value, code) => code > 0 && test(value));
  return (at) => passes[column.codes[at]];
}

async function load() {
  const [about, index] = await unpack($("index"));
  const heads = [...about.features, ...about.extra.map((name) => ({ name }))];
  const columns = heads.map(({ name, values }, at) => ({ name, listed: values, ...index.get(String(at)) }));
  const features = columns.slice(0, about.features.length);
  let number = 0;
  data = {
    ...about,
    features,
    columns: [...columns.slice(features.length), ...features],
    ids: columns.find(({ name }) => name === about.identifier),
    numbers: about.steps.map((step) => (number += step)),
    labels: index.get("label"),
    cut: index.get("cut"),
    selections: new Map(about.selections.map(([key, topic, title, packed]) => {
      const bits = bytesOf(packed);
      return [key, { topic, title, has: (at) => (bits[at >> 3] >> (at & 7)) & 1 }];
    })),
  };
}

const decision = (at) => data.classes[cell(data.labels, at)];
const idOf = (at) => cell(data.ids, at);

const blocks = [...document.querySelectorAll("script[data-start]")];
let opened = {};

async function openBlock(node) {
  const [, rows, witnesses] = await unpack(node), counts = rows.get("witnesses"), starts = [0];
  counts?.codes.forEach((_, at) => starts.push(starts[at] + (cell(counts, at) ?? 0)));
  return { rows, witnesses, starts };
}

// All that a row's page says. `parts` has what the reason says of each feature, and `witnesses` is a function.
async function details(at) {
  const node = blocks.findLast((own) => Number(own.dataset.start) <= at), place = at - node.dataset.start;
  if (opened.node !== node) opened = { node, block: openBlock(node) };
  const { rows, witnesses, starts } = await opened.block, own = record(rows, place);
  const empty = { exact: [], bounds: [], main: [], provisos: [] };
  return {
    ...own,
    at,
    parts: data.features.flatMap((feature, n) => (own[n] ? [{ feature, place: n, ...empty, ...own[n] }] : [])),
    witnesses: () => Array.from({ length: own.witnesses ?? 0 }, (_, n) => record(witnesses, starts[place] + n)),
  };
}

function ruleOf(row) {
  const texts = ["exact", "bounds"].flatMap((role) => row.parts.flatMap((part) => part[role].map(({ text }) => text)));
  return `${texts.join(" and ") || "true"} -> ${decision(row.at)}`;
}
