// The rows found as CSV. As in `suffice export`, text is quoted, and gets an apostrophe if a spreadsheet would run it.
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const formula = /^(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])/.test(value) && !/^[+-]?[0-9]*\.?[0-9]+$/.test(value);
  return `"${formula ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

async function saveCsv(rows) {
  const results = ["prediction", "rule", "complete", "error"], taken = new Set(["row", ...results]);
  const names = data.columns.map(({ name }) => {
    while (taken.has(name)) name += " (input)";
    taken.add(name);
    return name;
  });
  const line = (cells) => `${cells.map(csvCell).join(",")}\r\n`, lines = [line(["row", ...names, ...results])];
  for (const at of rows.toSorted((a, b) => a - b)) {
    const row = await details(at), good = row.error === undefined;
    const result = [decision(at), good ? ruleOf(row) : null, good && !cell(data.cut, at), row.error];
    lines.push(line([data.numbers[at], ...data.columns.map((own) => cell(own, at)), ...result]));
  }
  // Without the byte-order mark, Excel garbles all that is not ASCII.
  const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("")], { type: "text/csv" }));
  html("a", { href, download: "rows.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
