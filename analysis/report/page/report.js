// Filtering, sorting and copying. Without this script the page still shows everything.
document.documentElement.classList.add("scripts");

// A word matches from the start of a name, and a number matches whole: p=0.1 is not p=0.15.
function pattern(word) {
  const literal = word.replace(/[.*+?^$()|[\]\\{}]/g, "\\$&");
  return new RegExp("(^|\\W)" + literal + (/\d$/.test(word) ? "(?!\\d)" : ""), "i");
}

function textOf(cell) {
  return (cell.querySelector("summary") ?? cell.lastChild ?? cell).textContent;
}

// Numbers come before text, and empty cells last.
function compare(one, other, direction) {
  const [a, b] = [one, other].map((cell) => parseFloat(cell.dataset.value));
  if (!isNaN(a) && !isNaN(b)) return direction * Math.sign(a - b);
  const [first, second] = [textOf(one), textOf(other)];
  const order = first.localeCompare(second, "en", { numeric: true });
  return isNaN(a) - isNaN(b) || !first - !second || direction * order;
}

for (const box of document.querySelectorAll(".table")) {
  const body = box.querySelector("tbody");
  const search = box.querySelector("[type=search]");
  const badges = [...box.querySelectorAll(".tools .badge")];
  const headings = [...box.querySelectorAll("th")];

  const show = () => {
    const patterns = (search?.value.match(/[^\s,]+/g) ?? []).map(pattern);
    const chosen = badges.filter((b) => b.getAttribute("aria-pressed") === "true");
    let count = 0;
    for (const row of body.rows) {
      const texts = [...row.cells].map(textOf);
      const badged = !chosen.length || chosen.some((badge) => texts.includes(badge.value));
      row.hidden = !(badged && patterns.every((word) => word.test(texts.join(" "))));
      row.classList.toggle("later", !row.hidden && ++count > {{ first_rows }});
    }
    const total = body.rows.length;
    box.querySelector("output").value = count < total ? `${count} of ${total} rows` : "";
  };

  search?.addEventListener("input", show);
  for (const badge of badges) {
    badge.addEventListener("click", () => {
      badge.setAttribute("aria-pressed", badge.getAttribute("aria-pressed") !== "true");
      show();
    });
  }
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      for (const other of headings) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      const rows = [...body.rows];
      body.append(...rows.sort((a, b) => compare(a.cells[column], b.cells[column], direction)));
      show();
    });
  });
}

document.querySelector("#copy")?.addEventListener("click", async (event) => {
  await navigator.clipboard.writeText(document.querySelector("#command").textContent);
  event.target.textContent = "Copied";
});

// Older browsers ignore the style that opens the folds in print.
addEventListener("beforeprint", () => {
  const shut = document.querySelectorAll("details:not([open])");
  for (const fold of shut) fold.open = true;
  addEventListener("afterprint", () => shut.forEach((fold) => (fold.open = false)), { once: true });
});
