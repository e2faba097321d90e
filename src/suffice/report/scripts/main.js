// Shows the view that the address names, and puts the scroll position and the focus where the reader expects them.
const TITLE = document.title;
let shown = null, turn = 0, leftBy = null; // the last is the link by which the reader left the summary

// Where a row stands among those found, with the ways back and onward.
function trail(at, filters) {
  const { rows, titles } = found(filters), place = rows.indexOf(at);
  const back = place < 0 ? address("rows", []) : address("rows", filters, Math.floor(place / PAGE) + 1);
  const step = (id, text, to) => place >= 0 && to in rows && html("a", { id, href: rowAddress(rows[to], filters) }, text);
  const among = place >= 0 && `${count(place + 1)} of ${count(rows.length)}${titles.map((title) => ` · ${title}`).join("")}`;
  return html("nav", { class: "buttons trail", "aria-label": "Rows found" },
    html("a", { id: "back", href: back }, "Back to the list"),
    step("previous", "Previous row", place - 1),
    step("next", "Next row", place + 1),
    html("span", { class: "quiet" }, among));
}

async function rowView({ number, filters }) {
  const at = data.numbers.indexOf(number);
  if (at < 0) return [`No row ${number}`, trail(at, []), html("h2", { tabindex: -1 }, `This report has no row ${number}`)];
  return [nameOf(at), trail(at, filters), rowPage(await details(at))];
}

function settle(now, focused) {
  const view = $(`${now.view}-view`), heading = view.querySelector("h2"), moved = shown?.view !== now.view;
  const links = [...view.querySelectorAll("a")];
  const origin = now.view === "rows" && shown?.view === "row"
    ? links.find((own) => own.hash.split("?")[0] === `#row-${shown.number}`)
    : now.view === "summary" && leftBy;
  if (moved && origin) {
    origin.scrollIntoView({ block: "center" });
    origin.focus();
  } else if (moved || now.view === "row" || now.page !== shown.page) {
    scrollTo(0, 0);
    if (now.view === "row" && heading.getBoundingClientRect().top > innerHeight / 2) view.scrollIntoView();
    if (shown) ((!moved && $(focused)) || heading).focus({ preventScroll: true });
  }
}

async function route() {
  const now = here(), own = ++turn, focused = document.activeElement.id;
  let name = now.view === "rows" ? "Rows" : null;
  clearTimeout(typing);
  typing = null;
  if (now.view === "row") {
    const [title, ...parts] = await rowView(now);
    if (own !== turn) return;
    fill($("row-view"), parts);
    name = title;
  }
  if (now.view === "rows") showList(now);
  for (const view of ["summary", "rows", "row"]) $(`${view}-view`).hidden = view !== now.view;
  $(now.view === "summary" ? "to-summary" : "to-rows").setAttribute("aria-current", "page");
  $(now.view === "summary" ? "to-rows" : "to-summary").removeAttribute("aria-current");
  document.title = name ? `${name} · ${TITLE}` : TITLE;
  settle(now, focused);
  shown = now;
  document.body.dataset.shown = location.hash;
}

async function start() {
  if ($("summary-view")) $("summary-view").hidden = here().view !== "summary";
  await load();
  if (data.alone) {
    fill($("row-view"), rowPage(await details(0)));
    $("row-view").hidden = false;
    document.title = `${nameOf(0)} · ${TITLE}`;
    document.body.dataset.shown = location.hash;
    return;
  }
  history.scrollRestoration = "manual";
  prepareList();
  $("summary-view").onclick = (event) => (leftBy = event.target.closest("a"));
  $("to-summary").onclick = () => (leftBy = null);
  addEventListener("hashchange", route);
  await route();
}

start().catch((error) => {
  document.querySelector("main").prepend(state("bad", `The rows cannot be shown: the file is damaged, or the browser too old. ${error}`));
  throw error;
});
