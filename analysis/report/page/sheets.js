// Choose, sort and save the rows of a sheet. sheets.py writes the rows and the data.

class Row {
  // From a row of the page, or from the texts of one that is made only when it is shown.
  constructor(sheet, source) {
    this.sheet = sheet;
    if (Array.isArray(source)) this.texts = source;
    else this.made = source;
  }

  get entries() {
    return (this.read ??= this.texts?.map(entryOfText) ?? [...this.made.cells].map(entryOfCell));
  }

  get element() {
    if (!this.made) {
      this.made = document.createElement("tr");
      for (const { text, numbers } of this.entries) {
        const cell = this.made.insertCell();
        const [value, interval] = numbers.length ? text.split(/(?=\()/) : [text];
        cell.append(value);
        if (numbers.length) cell.dataset.numbers = numbers.join(" ");
        else if (/\S{25}/.test(text)) cell.className = "long";
        if (interval) cell.appendChild(document.createElement("small")).append(interval);
      }
    }
    return this.made;
  }

  // The values of its curve, such as p and the learner.
  get values() {
    const { header, keys, choices } = this.sheet.data;
    const pairs = ({ text }, i) => (Object.hasOwn(choices, text) ? choices[text] : [[header[i], text]]);
    return (this.named ??= new Map(this.entries.slice(0, keys).flatMap(pairs)));
  }

  // A number matches one of the curve's values, however it is written. A word matches the start
  // of one in the row, or in its reason.
  has(word) {
    const number = (text) => Number(text.replaceAll(",", ""));
    if (!isNaN(number(word))) return [...this.values.values()].some((v) => number(v) === number(word));
    const start = new RegExp(`(?<![\\p{L}\\d_])${literal(word)}`, "iu");
    return this.entries.some((entry) => start.test(entry.text) || start.test(entry.reason));
  }
}

function entryOfCell(cell) {
  return {
    text: cell.dataset.text ?? (cell.querySelector("summary") ?? cell).textContent,
    numbers: cell.dataset.numbers?.split(" ") ?? [],
    reason: cell.querySelector("p")?.textContent ?? "",
    best: cell.querySelector("b") !== null,
  };
}

function entryOfText(text) {
  const numbers = text.replaceAll(",", "").split(/ \(| to |\)/).filter(Boolean);
  return { text, numbers: numbers.every((one) => !isNaN(one)) ? numbers : [], reason: "" };
}

// Numbers come before text, and empty entries last.
function compare(one, other, direction) {
  const [a, b] = [one, other].map((entry) => parseFloat(entry.numbers[0]?.replace("inf", "Infinity")));
  if (!isNaN(a) && !isNaN(b)) return direction * ((a > b) - (a < b));
  const order = one.text.localeCompare(other.text, "en", { numeric: true });
  return isNaN(a) - isNaN(b) || !one.text - !other.text || direction * order;
}

class Sheet {
  constructor(box) {
    this.box = box;
    this.data = JSON.parse(box.querySelector("script").textContent);
    this.form = box.querySelector("form");
    this.body = box.querySelector("tbody");
    this.rows = [...this.body.rows].map((row) => new Row(this, row));
    this.terms = new Set();
    markTerms(box.querySelector("thead"), this.terms);
    box.querySelector(".reasons").hidden = !this.body.querySelector("details");

    box.addEventListener("input", () => this.show());
    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.reasons.addEventListener("input", (event) => {
      for (const row of this.rows) row.element.querySelector("details")?.toggleAttribute("open", event.target.checked);
    });
    this.body.addEventListener("pointerover", (event) => markTerms(event.target.closest("tr") ?? {marked: true}, this.terms));
    box.querySelectorAll("th").forEach((heading, column) => {
      heading.addEventListener("click", () => this.sortBy(heading, column));
    });
    for (const button of box.querySelectorAll(".save button")) {
      button.addEventListener("click", () => this.save(button.value));
    }
  }

  get lookedUp() {
    const { columns } = this.data.lookup;
    const row = (_, line) => new Row(this, columns.map(([texts, places]) => texts[places[line]]));
    return (this.more ??= columns[0][1].map(row));
  }

  sortBy(heading, column) {
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    this.order = (a, b) => compare(a.entries[column], b.entries[column], direction);
    this.show();
  }

  // The rows to choose from, and those that the form chooses.
  choose() {
    const selects = [...this.form.querySelectorAll("select")].filter((select) => select.value);
    const all = selects.some((one) => one.dataset.key === this.data.lookup?.by) ? this.lookedUp : this.rows;
    const badges = new FormData(this.form).getAll("badge");
    const words = this.form.words?.value.match(/(?:[^\s,()=]|(?<=\d),(?=\d{3}\b))+/g) ?? [];
    const chosen = all.filter(
      (row) =>
        selects.every(({ value, dataset }) => value === "*" || value === `=${row.values.get(dataset.key)}`) &&
        (!badges.length || row.entries.some((entry) => badges.includes(entry.text))) &&
        words.every((word) => row.has(word)),
    );
    return [all, this.order ? chosen.sort(this.order) : chosen];
  }

  // Only the rows that can be seen are in the document, unless it is being printed.
  show(printing = false) {
    const [all, chosen] = this.choose();
    const more = this.box.querySelector(".all");
    const shown = printing || more.control.checked ? chosen : chosen.slice(0, settings.first_rows);
    const rows = document.createDocumentFragment();
    shown.forEach(({ element }, index) => {
      element.className = "";
      [...element.cells].forEach((cell, i) => (cell.dataset.name = this.data.header[i]));
      if (index < settings.first_rows) markTerms(element, this.terms);
      rows.append(element);
    });
    this.body.replaceChildren(rows);
    more.hidden = chosen.length <= settings.first_rows;
    const part = chosen.length < all.length ? `${chosen.length.toLocaleString("en")} of ` : "";
    this.box.querySelector("output").value = `${part}${all.length.toLocaleString("en")} row${all.length > 1 ? "s" : ""}.`;
    this.fit();
  }

  // A table that is wider than the page becomes a card for each row.
  fit() {
    this.box.classList.remove("cards");
    this.box.classList.toggle("cards", this.body.offsetWidth > this.box.clientWidth + 1);
  }

  save(kind) {
    const rows = this.choose()[1].map((row) => row.entries);
    const text = kind === "csv" ? csvOf(this.data.header, rows) : latexOf(this.data.layout, rows);
    download(`${this.data.name}-table.${kind}`, text);
  }
}
