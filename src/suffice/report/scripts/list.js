// The list of rows, with its filters.
const PAGE = 25, MOST_COLUMNS = 30, MOST_PRINTED = 500, MOST_SUGGESTED = 200, PAUSE = 150;
let typing, typed; // the timer of a search not yet made, and the address of the last one

const without = (filters, key) => filters.filter(([own]) => own !== key);

function choose(key, value, replace = false) {
  const others = without(here().filters, key);
  go(address("rows", value.trim() ? [...others, [key, value]] : others), replace);
}

// However many keys it takes, a search is one step of the history.
function searchNow() {
  clearTimeout(typing);
  typing = null;
  choose("q", $("search").value, location.hash === typed);
  typed = location.hash;
}

function showList({ filters, page }) {
  const { rows, titles } = found(filters), given = new Map(filters);
  page = Math.max(1, Math.min(page, Math.ceil(rows.length / PAGE)));
  const first = (page - 1) * PAGE, part = rows.slice(first, first + PAGE);
  if ($("search").value.trim() !== (given.get("q") ?? "").trim()) $("search").value = given.get("q") ?? "";
  for (const key of ["class", "only"]) $(key).value = given.get(key) ?? "";

  const chip = (label, text, left) => {
    const button = html("button", { "aria-label": label }, text);
    button.onclick = () => {
      go(address("rows", left));
      $("search").focus();
    };
    return html("li", {}, button);
  };
  fill($("filters"),
    titles.map((title, n) => chip(`Remove the filter: ${title}`, `${title} ✕`, filters.toSpliced(n, 1))),
    titles.length > 1 && chip("Remove all filters", "Remove all filters", []));

  const range = rows.length > PAGE ? `, showing ${count(first + 1)} to ${count(first + part.length)}` : "";
  $("matches").textContent = `${filters.length ? `${count(rows.length)} of ` : ""}${counted(data.numbers.length, "row")}${range}`;
  const filtered = (own) => filters.some(([key]) => key.endsWith(`.${own.name}`));
  const others = data.columns.filter((own) => own !== data.ids);
  const columns = [...others.filter(filtered), ...others.filter((own) => !filtered(own))].slice(0, MOST_COLUMNS);
  const lines = part.map((at) => [
    html("a", { href: rowAddress(at, filters) }, idOf(at) || `Row ${data.numbers[at]}`),
    ...(data.ids ? [data.numbers[at]] : []),
    tag(at),
    ...columns.map((own) => word(cell(own, at))),
  ]);
  fill($("list"), lines.length > 0 && table([...present([data.ids?.name]), "Row", "Decision", ...columns.map(({ name }) => name)], lines));
  $("list").parentNode.hidden = !lines.length;

  const step = (id, text, to) => html("a", { id, href: address("rows", filters, to) }, text);
  fill($("paging"), page > 1 && step("earlier", "Previous page", page - 1), first + PAGE < rows.length && step("later", "Next page", page + 1));
  $("csv").disabled = !rows.length;
  $("print").disabled = !rows.length || rows.length > MOST_PRINTED;
  $("print").textContent = `Print their pages${rows.length > MOST_PRINTED ? ` (at most ${MOST_PRINTED})` : ""}`;
}

function offerColumn() {
  const column = data.columns[$("column").value], values = column.values.slice(1);
  const numbers = values.filter((value) => typeof value !== "boolean" && !Number.isNaN(amount(value)));
  const names = [...new Set(values.map(word))].filter((name) => values.length <= MOST_SUGGESTED || name === MISSING);
  fill($("values"), names.sort(new Intl.Collator("en", { numeric: true }).compare).map((value) => html("option", { value })));
  $("min-label").hidden = $("max-label").hidden = !numbers.length;
  $("value").value = $("min").value = $("max").value = "";
}

function addFilter(event) {
  event.preventDefault();
  const { name } = data.columns[$("column").value];
  let { filters } = here();
  for (const [kind, { value }] of [["is", $("value")], ["min", $("min")], ["max", $("max")]]) {
    const key = `${kind}.${name}`, replaced = ([own, text]) => own === key && (kind !== "is" || text === value);
    if (value.trim()) filters = [...filters.filter((own) => !replaced(own)), [key, value]];
  }
  go(address("rows", filters));
  offerColumn();
}

async function printPages() {
  const pages = [];
  for (const at of found(here().filters).rows) pages.push(rowPage(await details(at)));
  fill($("row-view"), pages);
  const showPages = (on) => ([$("rows-view").hidden, $("row-view").hidden] = [on, !on]);
  showPages(true);
  addEventListener("afterprint", () => {
    showPages(false);
    $("print").focus();
  }, { once: true });
  print();
}

function prepareList() {
  const option = (value, text) => html("option", { value }, text);
  fill($("class"), option("", "Any"), data.classes.map((name, at) => option(at, name)));
  fill($("only"), option("", "Any"), ["Findings", "Rules", "Protected columns", "Main conditions"].map((label) => {
    const own = [...data.selections].filter(([, { topic }]) => topic === label);
    return own.length > 0 && html("optgroup", { label }, own.map(([key, { title }]) => option(key, title)));
  }));
  fill($("column"), data.columns.map(({ name }, at) => option(at, name)));
  offerColumn();

  for (const key of ["class", "only"]) $(key).onchange = () => choose(key, $(key).value);
  $("search").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(searchNow, PAUSE);
  };
  $("search").onblur = () => typing && searchNow();
  $("finder").onsubmit = (event) => {
    event.preventDefault();
    searchNow();
    const { filters } = here(), { rows, named } = found(filters);
    if (rows.length === 1 || named.length === 1) go(rowAddress(rows[0], filters));
  };
  $("column").onchange = offerColumn;
  $("narrow").onsubmit = addFilter;
  $("print").onclick = printPages;
  $("csv").onclick = async () => {
    $("csv").textContent = "Saving…";
    await saveCsv(found(here().filters).rows);
    $("csv").textContent = "Save as CSV";
  };
}
