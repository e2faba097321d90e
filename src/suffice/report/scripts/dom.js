// Elements and words. Users' text reaches the page only as text nodes, never as markup.
const $ = (id) => document.getElementById(id);
const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function html(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...present(children));
  return node;
}
const fill = (node, ...children) => node.replaceChildren(...present(children));
const para = (...children) => html("p", {}, children);
const quiet = (...children) => html("p", { class: "quiet" }, children);
const state = (level, ...children) => html("p", { class: `state ${level}` }, children);
const bullets = (tag, items) => html(tag, {}, items.map((item) => html("li", {}, item)));
const table = (heads, lines) => [
  html("thead", {}, html("tr", {}, heads.map((head) => html("th", {}, head)))),
  html("tbody", {}, lines.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell))))),
];

const MISSING = "(missing)";
const word = (value) => (value === null || value === "" ? MISSING : String(value));
const count = (number) => number.toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const short = (number) =>
  number.toLocaleString("en", { maximumSignificantDigits: 6, notation: Math.abs(number) < 1e12 ? "standard" : "scientific" });

// A cell as a number, or NaN if it is none.
function amount(value) {
  if (value === "inf" || value === "-inf") return value === "inf" ? Infinity : -Infinity;
  return value === null || (typeof value === "string" && !/^\s*[+-]?\.?\d[\d.e+-]*\s*$/i.test(value)) ? NaN : Number(value);
}
