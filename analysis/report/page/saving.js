// Rows as CSV and as LaTeX. An entry has `text`, `numbers`, `reason` and `best`.

// With numbers in full, and each end of an interval and each reason in a column of its own.
function csvOf(header, rows) {
  // A spreadsheet would run a name that starts like a formula; an apostrophe keeps it text.
  const quoted = (text) => text && `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const columns = header.flatMap((heading, place) => {
    const entries = rows.map((row) => row[place]);
    const name = heading.replace(" (95% interval)", "");
    const worded = entries.some((entry) => entry.text && !entry.numbers.length);
    const found = worded ? [[name, ...entries.map((entry) => entry.text)].map(quoted)] : [];
    ["", " low", " high"].forEach((end, index) => {
      const numbers = entries.map((entry) => entry.numbers[index] ?? "");
      if (numbers.some(Boolean)) found.push([quoted(name + (worded ? " value" : "") + end), ...numbers]);
    });
    const reasons = entries.map((entry) => entry.reason);
    if (reasons.some(Boolean)) found.push([`${name} reason`, ...reasons].map(quoted));
    return found;
  });
  return (columns[0] ?? []).map((_, line) => columns.map((one) => one[line]).join(",") + "\n").join("");
}

// These two follow `escape` and `Layout.filled` of latex.py, and a test compares them.
function escaped(text) {
  const rules = settings.latex;
  if (Object.hasOwn(rules.laws, text)) return rules.laws[text];
  const spelt = (one) => "U+" + one.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  text = text
    .replace(new RegExp(rules.long_word, "gu"), "$1\u200b")
    .replace(/./gsu, (one) => rules.symbols[one] ?? one)
    .replace(new RegExp(rules.unprintable, "gu"), spelt);
  for (const [pattern, replacement] of rules.numbers) {
    text = text.replace(new RegExp(pattern, "g"), (...groups) =>
      replacement.replace(/\\(.)/g, (_, next) => (next === "\\" ? next : groups[next] ?? "")),
    );
  }
  return text;
}

function latexOf(layout, rows) {
  const spelt = ({ text, best }) => (best ? `\\textbf{${escaped(text)}}` : escaped(text));
  const bodies = [[]];
  let above = "";
  for (const row of rows) {
    const filled = (pieces) => pieces.map((one) => (typeof one === "string" ? one : spelt(row[one]))).join("");
    if (bodies.at(-1).length >= layout.most) bodies.push([]);
    const heading = filled(layout.heading);
    if (heading && !(bodies.at(-1).length && heading === above)) bodies.at(-1).push((above = heading));
    bodies.at(-1).push(filled(layout.row));
  }
  const tables = bodies.map((body) => [layout.top, ...body, "\\hline", "\\end{tabular}\n"].join("\n"));
  return layout.opening + tables.join("\n") + layout.closing;
}

function download(name, text) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(new Blob([text]));
  link.click();
}
