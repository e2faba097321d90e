// The address is the page's only state: #summary, #rows?FILTERS or #row-N?FILTERS.
function here() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/s);
  const view = path === "rows" ? "rows" : /^row-\d+$/.test(path) ? "row" : "summary";
  const filters = new URLSearchParams(query), page = Number(filters.get("page"));
  filters.delete("page");
  return { view, number: Number(path.slice("row-".length)), filters: [...filters], page: Number.isInteger(page) ? page : 1 };
}

function address(path, filters, page = 1) {
  const query = String(new URLSearchParams(page > 1 ? [...filters, ["page", page]] : filters));
  return `#${path}${query && "?"}${query}`;
}

const rowAddress = (at, filters) => address(`row-${data.numbers[at]}`, filters);

function go(hash, replace = false) {
  if (hash === location.hash) return;
  history[replace ? "replaceState" : "pushState"](null, "", hash);
  dispatchEvent(new Event("hashchange"));
}
