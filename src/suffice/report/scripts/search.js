// Which rows an address asks for.
const LETTERS = { "ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ð": "d", "þ": "th", "ı": "i", "ς": "σ" };

// Text without case or accents.
function fold(text) {
  const lower = text.toLowerCase().trim();
  if (/^[ -~]*$/.test(lower)) return lower;
  return lower.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/./gu, (letter) => LETTERS[letter] ?? letter);
}

// Whether `part` is in `text`, and not just inside a word or a number.
function begins(text, part) {
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) {
    if (at === 0 || !/^(\p{Ll}{2}|\d\d)$/u.test(text[at - 1] + part[0])) return true;
  }
  return false;
}

let searched;
function searchable() {
  const numbers = { values: [undefined].concat(data.numbers), codes: data.numbers.map((_, at) => at + 1) };
  const labels = data.labels && { ...data.labels, values: data.labels.values.map((label) => data.classes[label]) };
  return present([numbers, labels, data.columns]).map(({ values, codes }) => ({ codes, values: values.map((own) => fold(word(own))) }));
}

// Text that is the whole of some cell finds only such cells. Otherwise each of its words is looked for in that way,
// and failing that at the start of any word.
function textTest(query) {
  searched ??= searchable();
  const inSome = (test) => {
    const tests = searched.filter(({ values }) => values.some((own, code) => code && test(own))).map((own) => where(own, test));
    return tests.length ? (at) => tests.some((own) => own(at)) : null;
  };
  const whole = (part) => inSome((text) => text === part), folded = fold(query), exact = whole(folded);
  if (exact) return { title: `Some value is "${query.trim()}"`, has: exact };
  const tests = folded.split(/\s+/).map((part) => whole(part) ?? inSome((text) => begins(text, part)));
  return { title: `Search: ${query.trim()}`, has: (at) => tests.every((own) => own?.(at)) };
}

function columnTest(kind, column, text) {
  const number = amount(text), folded = fold(text);
  const same = (value) => fold(word(value)) === folded || (typeof value === "number" && value === number);
  const [words, test] = {
    is: ["is", same],
    min: ["is at least", (value) => amount(value) >= number],
    max: ["is at most", (value) => amount(value) <= number],
  }[kind];
  return { title: `${column.name} ${words} ${text}`, has: where(column, test) };
}

// A filter in words, and as a test of rows. One that this report does not know finds nothing.
function filterOf([key, value]) {
  const [, kind, name] = key.match(/^(is|min|max)\.(.*)$/s) ?? [], column = data.columns.find((own) => own.name === name);
  if (key === "q") return textTest(value);
  if (key === "only" && data.selections.has(value)) return data.selections.get(value);
  if (key === "class" && /^\d+$/.test(value) && value < data.classes.length) {
    return { title: `Decision: ${data.classes[value]}`, has: (at) => cell(data.labels, at) === Number(value) };
  }
  return column ? columnTest(kind, column, value) : { title: `Unknown filter: ${key}=${value}`, has: () => false };
}

let lastFound = {};

// The rows that pass every filter, though of several values for one column any will do.
// A row whose ID, or else whose number, is the text searched for comes first.
function found(filters) {
  const key = JSON.stringify(filters);
  if (lastFound.key === key) return lastFound;
  const tests = filters.map(filterOf), choices = new Map();
  filters.forEach(([name], n) => {
    const choice = name.startsWith("is.") ? name : n;
    choices.set(choice, [...(choices.get(choice) ?? []), tests[n]]);
  });
  const all = [...choices.values()], query = fold(new Map(filters).get("q") ?? "");
  let rows = [...data.numbers.keys()].filter((at) => all.every((any) => any.some((own) => own.has(at))));
  let named = query && data.ids ? rows.filter((at) => fold(idOf(at)) === query) : [];
  if (query && !named.length) named = rows.filter((at) => String(data.numbers[at]) === query);
  const first = new Set(named);
  rows = named.concat(rows.filter((at) => !first.has(at)));
  return (lastFound = { key, rows, named, titles: tests.map(({ title }) => title) });
}
