// Show a word's meaning where the word is used. The meanings are the page's own lists.
const meanings = new Map(
  [...document.querySelectorAll("dt")].map((dt) => [dt.textContent, dt.nextSibling.textContent]),
);
const literal = (text) => text.replace(/[.*+?^$()|[\]\\{}]/g, "\\$&");
// As in terms.py: a whole word or phrase, the longest first, and perhaps in the plural.
const anyTerm = new RegExp(
  `(?<![\\w'’-])(${[...meanings.keys()].sort((a, b) => b.length - a.length).map(literal).join("|")})` +
    "(?:(?<=\\w{4})s)?(?![\\w-])",
  "g",
);

// Mark the terms within an element. Those in `seen` get no underline and no stop of the Tab key.
function markTerms(element, seen) {
  if (!meanings.size || element.marked) return;
  element.marked = true;
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes.filter((node) => !node.parentNode.closest("a, sup"))) {
    const marks = [];
    let end = 0;
    for (const found of node.data.matchAll(anyTerm)) {
      const mark = document.createElement("dfn");
      [mark.textContent, mark.dataset.term] = found;
      if (!seen.has(found[1]) && !node.parentNode.closest("button, summary")) mark.tabIndex = 0;
      mark.classList.toggle("first", !seen.has(found[1]));
      seen.add(found[1]);
      marks.push(node.data.slice(end, found.index), mark);
      end = found.index + found[0].length;
    }
    if (end) node.replaceWith(...marks, node.data.slice(end));
  }
}

function explain(event) {
  const [box, mark] = [document.querySelector("#meaning"), event.target.closest?.("dfn")];
  box.hidden = !mark || event.key === "Escape";
  if (box.hidden) return;
  box.textContent = `${mark.dataset.term}: ${meanings.get(mark.dataset.term)}`;
  box.style.left = 0;
  const place = mark.getBoundingClientRect();
  const room = document.documentElement.clientWidth - box.offsetWidth - 8;
  const below = place.bottom + box.offsetHeight + 8 < innerHeight;
  box.style.left = `${Math.max(Math.min(place.left, room), 0)}px`;
  box.style.top = `${scrollY + (below ? place.bottom + 4 : place.top - box.offsetHeight - 4)}px`;
}
