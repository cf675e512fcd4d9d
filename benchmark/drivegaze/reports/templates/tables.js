// Tables of scores, and moving through them by keyboard.

/** A score is [text, interval, whether it is the best]. These read it back, to order and to draw it. */
const valueOf = (score) => (score ? parseFloat(score[0]) : NaN);
const endsOf = (score) => (score[1] ? score[1].slice(1).split(",").map(parseFloat) : [valueOf(score)]);

const breakable = (text) => text.split("/").map((part, place) => [place > 0 && ["/", h("wbr")], part]);
const heading = (text, kind) => h("th", { scope: "col", class: kind }, text);
const groupRow = (text, colspan) => h("tr", {}, h("th", { colspan, scope: "colgroup" }, h("span", {}, text)));
const rowHeading = (...children) => h("th", { scope: "row" }, h("div", { class: "label" }, children));

/** From a value to its place between the least and the greatest of `values`, as 0 to 1. */
function scaleOf(values) {
  const known = values.filter(Number.isFinite);
  const low = known.reduce((a, b) => Math.min(a, b), Infinity);
  const high = known.reduce((a, b) => Math.max(a, b), -Infinity);
  return (value) => (high > low ? (value - low) / (high - low) : 0.5);
}

function scoreCell(score, withInterval, { shade, loss } = {}) {
  if (!score) return h("td", { class: "number quiet" }, "–");
  const [text, interval, best] = score;
  return h(
    "td",
    { class: classes({ number: true, best, loss }), "--shade": shade },
    h("span", { class: "value" }, text),
    withInterval && h("small", {}, interval),
  );
}

/** Draws each of `scores` as a dot on its interval, all to one scale. */
function rangePlot(scores, withZero) {
  const scale = scaleOf([...scores.filter(Boolean).flatMap(endsOf), withZero ? 0 : NaN]);
  const at = (value) => `${100 * scale(value)}%`;
  const range = (score) =>
    h(
      "div",
      { class: "range" },
      withZero && h("div", { class: "zero", "--from": at(0) }),
      h("div", { class: "span", "--from": at(endsOf(score)[0]), "--to": at(endsOf(score).at(-1)) }),
      h("div", { class: "dot", "--from": at(valueOf(score)) }),
    );
  return (score, tone) => h("td", { class: `drawn ${tone}`, "aria-hidden": "true" }, score && range(score));
}

const plotHeading = () => h("td", { class: "drawn", "aria-hidden": "true" });

/** A table that may scroll sideways. Tab stops once in its body, and the arrow keys move from there. */
function grid(label, headings, rows, footer = []) {
  const body = h("tbody", { keydown: moveInGrid, focusin: rememberCell }, rows);
  for (const cell of body.querySelectorAll("th:not([colspan]), td:not(.drawn), a")) cell.tabIndex = -1;
  body.querySelector("[tabindex]")?.setAttribute("tabindex", 0);
  const parts = [h("thead", {}, h("tr", {}, headings)), body, h("tfoot", {}, footer)];
  const keyup = ({ key, target }) => key === "Tab" && reveal(target);
  return h("div", { class: "card scroll", keyup }, h("table", { "aria-label": label }, parts));
}

function rememberCell({ currentTarget: body, target }) {
  body.querySelector("[tabindex='0']").tabIndex = -1;
  target.closest("th, td").tabIndex = 0;
}

/** Scroll a cell out from under the pinned column and the headings, which a browser takes for in sight. */
function reveal(target) {
  const cell = target.closest("th, td");
  if (!cell) return;
  const pinned = cell.parentElement.cells[0];
  cell.style.scrollMarginLeft = `${cell === pinned ? 0 : pinned.offsetWidth}px`;
  cell.style.scrollMarginRight = "1.5rem";
  cell.style.scrollMarginTop = `${cell.closest("thead") ? 0 : cell.closest("table").tHead.offsetHeight}px`;
  cell.scrollIntoView({ block: "nearest", inline: "nearest" });
  placeHeadings();
}

function moveInGrid(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const cell = event.target.closest("th, td");
  const stops = (row) => [...(row?.querySelectorAll(":scope > [tabindex]") ?? [])];
  const rows = [...event.currentTarget.rows].filter((each) => stops(each).length);
  const row = cell.parentElement;
  const place = stops(row).indexOf(cell);
  const targets = {
    ArrowLeft: stops(row)[place - 1],
    ArrowRight: stops(row)[place + 1],
    ArrowUp: stops(rows[rows.indexOf(row) - 1])[place],
    ArrowDown: stops(rows[rows.indexOf(row) + 1])[place],
    Home: stops(row)[0],
    End: stops(row).at(-1),
  };
  if (event.key === "Enter" && event.target === cell) cell.querySelector("a")?.click();
  if (!(event.key in targets)) return;
  event.preventDefault();
  const next = targets[event.key] ?? cell;
  reveal(next);
  next.focus({ preventScroll: true });
}
