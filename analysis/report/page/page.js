// Start the page's scripts. Without them it still shows every row, reason and term.
document.documentElement.classList.add("scripts");

for (const part of document.querySelectorAll("#opening, section")) {
  const seen = new Set();
  for (const text of part.querySelectorAll(".prose")) markTerms(text, seen);
}
for (const kind of ["pointerover", "click", "focusin", "keydown"]) addEventListener(kind, explain);

const sheets = [...document.querySelectorAll(".sheet")].map((box) => new Sheet(box));
let printing = false;
const showAll = () => sheets.forEach((sheet) => sheet.show(printing));
showAll();
// After Back, a browser puts the reader's choices into the forms only once the page has loaded.
addEventListener("pageshow", () => setTimeout(showAll));
addEventListener("resize", () => sheets.forEach((sheet) => sheet.fit()));

for (const button of document.querySelectorAll(".command button")) {
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousSibling.textContent);
    button.textContent = "Copied";
  });
}

// Older browsers ignore the style that opens the folds in print.
addEventListener("beforeprint", () => {
  printing = true;
  showAll();
  const shut = document.querySelectorAll("details:not([open])");
  for (const fold of shut) fold.open = true;
  const restore = () => {
    for (const fold of shut) fold.open = false;
    printing = false;
    showAll();
  };
  addEventListener("afterprint", restore, { once: true });
});
