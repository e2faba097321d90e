// A row's page: the decision in a sentence, then the reason, the notice and the changes, and the evidence last.
const MOST_IN_HEADLINE = 3;
const section = (name, title, ...children) => html("section", { class: name }, html("h3", {}, title), children);
const valueOf = (place, at) => word(cell(data.features[place], at));

function tag(at) {
  const label = cell(data.labels, at);
  return html("span", { class: label === undefined ? "tag bad" : `tag c${label % 6}` }, decision(at) ?? "bad row");
}

const nameOf = (at) => (idOf(at) ? `${idOf(at)} (row ${data.numbers[at]})` : `Row ${data.numbers[at]}`);

function headline(row) {
  const texts = row.parts.flatMap(({ main, provisos }) => [...main, ...provisos]), lead = `The decision is ${decision(row.at)}`;
  if (row.headline) return row.headline;
  if (!texts.length) return `${lead}, as it is for every row.`;
  return `${lead}, because ${texts.length > MOST_IN_HEADLINE ? `this row meets the ${texts.length} conditions below` : texts.join(" and ")}.`;
}

function score(own) {
  const meaning = data.contest ? "The class with the highest is the decision." : "The decision changes at the cut.";
  const text = html("div", {}, html("p", { class: "words" }, `The model's ${own.name}`), html("p", { class: "quiet key" }, meaning));
  return html("div", { class: "condition score" }, text, scoreDrawing(own));
}

function warnings(row) {
  const doubts = data.doubts.filter(([number]) => number === data.numbers[row.at]).map(([, kind, text]) =>
    kind === "faults"
      ? state("bad", html("b", {}, "The independent check found a false claim on this page: "), text)
      : state("warn", html("b", {}, "The independent check could not decide this row: "), text));
  return [doubts, cell(data.cut, row.at) && state("warn", "The search for this row was cut short. What it did not establish is said below.")];
}

function condition(row, part, role) {
  const value = cell(part.feature, row.at), [picture, words] = conditionDrawing(part, value);
  const text = [html("p", { class: "words" }, part[role].join(" and ")), para("This row: ", html("span", { class: "own" }, word(value)))];
  return html("div", { class: "condition" }, picture ? [html("div", {}, text, html("p", { class: "quiet key" }, words)), picture] : text);
}

function reason(row) {
  if (!row.parts.length) return null;
  const main = row.order?.map((place) => row.parts.find((own) => own.place === place)) ?? row.parts.filter((own) => own.main.length);
  const provisos = row.parts.filter((own) => own.provisos.length);
  const folded = provisos.length > 0 && html("details", { class: "provisos" },
    html("summary", {}, `${counted(provisos.length, "proviso")}: what else the proof needs, and this row meets`),
    row.provisosMet && para(`Of the data's rows that meet the main conditions, ${row.provisosMet} also meet these.`),
    provisos.map((part) => condition(row, part, "provisos")));
  const support = row.support && para(`The whole reason is met by ${counted(row.support[0], "row")} of the data (${row.support[1]}).`);
  return section("reason", provisos.length ? "Main conditions" : "Conditions",
    main.map((part) => condition(row, part, "main")),
    !data.alone && html("p", { class: "quiet key" }, "Bars count this table's rows. Blue ones meet the condition."),
    folded, support, row.aside && quiet(row.aside));
}

function notice(row) {
  if (!row.notice) return null;
  const [precision, warning] = row.noticeNotes;
  return section("notice", "Notice: the reasons to give in a letter",
    row.notice.length ? bullets("ol", row.notice) : para("None can be listed."), quiet(precision), warning && state("warn", warning));
}

function rangeWords(range) {
  if (!range) return "";
  if (!Array.isArray(range)) return range.values.map(word).join(", ");
  const [low, high] = range;
  if (low === null) return high === null ? "any value" : `${high} or less`;
  return high === null ? `${low} or more` : low === high ? `only ${low}` : `${low} to ${high}`;
}

function changes(row) {
  if (!row.change) return null;
  const [outcome, proved, limits, typical] = row.change, ranged = row.changes.some(([, , range]) => range);
  const lines = row.changes.map(([place, value, range]) =>
    [data.features[place].name, valueOf(place, row.at), word(value), ...(ranged ? [rangeWords(range)] : [])]);
  const found = lines.length > 0 && [
    para(lines.length > 1 ? "With all of these changes" : "With this change", " and no other, the decision is ", html("b", {}, outcome), ". ",
      row.changedScore && `The model's ${row.changedScore.name} is then ${row.changedScore.value}.`),
    html("table", {}, table(["Column", "Now", "Changed to", ...(ranged ? ["Values that would do"] : [])], lines)),
    typical === false && state("warn", "Only values unlike those of the data would do."),
  ];
  return section("changes", "What would change the decision", found,
    (found ? quiet : para)(proved, limits.length > 0 && ` Limits: ${limits.join("; ")}.`));
}

function protection(row) {
  if (!row.protected) return null;
  const [verdict, proved] = row.protected;
  return section("protection", "Protected columns", verdict === "flips" ? state("warn", proved) : para(proved));
}

function values(at) {
  const pairs = data.columns.map((own) => html("div", {}, html("dt", {}, own.name), html("dd", {}, word(cell(own, at)))));
  return section("cells", "The row", html("dl", { class: "values" }, pairs));
}

function evidence(row) {
  const [proved, space] = row.proof;
  const lines = row.witnesses().map(({ of, ...changed }) => [
    data.features[of].name,
    Object.entries(changed).map(([place, value]) => `${data.features[place].name} = ${value ?? "missing"} (was ${cell(data.features[place], row.at) ?? "missing"})`).join(", "),
  ]);
  return section("evidence", "Evidence",
    para("The exact rule: ", html("code", {}, ruleOf(row))),
    para(proved),
    quiet(`The proof covers ${space}.`),
    row.own && para(`The model never reads ${row.own[0].join(", ")}. Its own reason: `, html("code", {}, row.own[1])),
    lines.length > 0 && [
      para("Each condition is needed. For each there is a ", html("i", {}, "witness"),
        ": a made-up row that meets all the others, and gets another decision."),
      html("table", { class: "witnesses" }, table(["Condition on", "How its witness differs from this row"], lines)),
    ]);
}

function rowPage(row) {
  const heading = html("h2", { tabindex: -1 }, nameOf(row.at), " ", tag(row.at));
  if (row.error !== undefined) {
    const lead = html("p", { class: "headline" }, "This row could not be explained, and has no decision here.");
    return html("article", {}, heading, warnings(row), lead, state("bad", row.error), values(row.at));
  }
  const rules = [...data.selections].filter(([key, own]) => key.startsWith("rule-") && own.has(row.at)).map(([key], n) =>
    [n > 0 && ", ", html("a", { href: address("rows", [["only", key]]) }, key.replace("-", " "))]);
  return html("article", {},
    heading,
    warnings(row),
    html("p", { class: "headline" }, headline(row)),
    row.score && score(row.score),
    reason(row),
    rules.length > 0 && para("In the rulebook, this row meets ", rules, "."),
    notice(row),
    changes(row),
    protection(row),
    values(row.at),
    evidence(row));
}
