"use strict";
// The parts that the views are built from. Text always goes in as text nodes, never as markup.

/** An element. A function among the attributes is a listener, and a name with two dashes a CSS variable. */
function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value === undefined || value === null) continue;
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodes(children));
  return element;
}

const nodes = (children) => children.flat(Infinity).filter(Boolean);
const classes = (flags) =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");
const notes = (lines) =>
  h(
    "ul",
    { class: "notes" },
    lines.map((line) => h("li", {}, line)),
  );
const breakable = (text) => text.split("/").map((part, place) => [place > 0 && ["/", h("wbr")], part]);
const groupRow = (text, colspan) => h("tr", {}, h("th", { colspan }, text));
const textOrLink = (cell) => (cell?.address ? h("a", { href: cell.address }, cell.text) : cell);

/** A score is [text, interval, whether it is the best]. These read it back, to order and to draw it. */
const valueOf = (score) => (score ? parseFloat(score[0]) : NaN);
const endsOf = (score) => (score[1] ? score[1].slice(1).split(",").map(parseFloat) : [valueOf(score)]);

/** From a value to its place between the least and the greatest of `values`, as 0 to 1. */
function scaleOf(values) {
  const known = values.filter(Number.isFinite);
  const low = known.reduce((a, b) => Math.min(a, b), Infinity);
  const high = known.reduce((a, b) => Math.max(a, b), -Infinity);
  return (value) => (high > low ? (value - low) / (high - low) : 0.5);
}

function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, textOrLink(value))]),
  );
}

function field(label, control) {
  return h("div", { class: "field" }, h("label", { for: control.id }, label), control);
}

/** `options` are [value, text], or [value, text, group]. */
function select(id, label, options, chosen, change) {
  const groups = [...new Set(options.map(([, , group]) => group))];
  const within = (group) =>
    options
      .filter((option) => option[2] === group)
      .map(([value, text]) => h("option", { value, selected: value === chosen }, text));
  const listed = groups.map((group) =>
    groups.length > 1 ? h("optgroup", { label: group }, within(group)) : within(group),
  );
  return field(label, h("select", { id, change: (event) => change(event.target.value) }, listed));
}

function chip(id, text, checked, change) {
  const box = h("input", { id, type: "checkbox", checked, change: (event) => change(event.target.checked) });
  return h("label", { class: "chip" }, box, text);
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
  return (score, tone) => h("td", { class: `plot ${tone}`, "aria-hidden": "true" }, score && range(score));
}

const plotHeading = () => h("th", { class: "plot", "aria-hidden": "true" });

/** A table that scrolls within the page. Tab stops once in its body, and the arrow keys move from there. */
function grid(label, headings, rows, footer = []) {
  const body = h("tbody", { keydown: moveInGrid, focusin: rememberCell }, rows);
  for (const cell of body.querySelectorAll("th:not([colspan]), td:not(.plot), a")) cell.tabIndex = -1;
  body.querySelector("[tabindex]")?.setAttribute("tabindex", 0);
  const parts = [h("thead", {}, h("tr", {}, headings)), body, h("tfoot", {}, footer)];
  return h(
    "div",
    { class: classes({ card: true, scroll: true, long: body.rows.length > 30 }) },
    h("table", { "aria-label": label }, parts),
  );
}

function rememberCell({ currentTarget: body, target }) {
  body.querySelector("[tabindex='0']").tabIndex = -1;
  target.closest("th, td").tabIndex = 0;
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
  targets[event.key]?.focus();
}

// One tooltip serves the pointer, the keyboard and a tap, which focuses the cell.
const tip = document.getElementById("tip");
const tips = new WeakMap();
let tipped = null;

function withTip(cell, title, pairs) {
  tips.set(cell, [title, pairs]);
  return cell;
}

function showTip(target) {
  tipped?.removeAttribute("aria-describedby");
  const cell = target?.closest?.("th, td");
  tipped = tips.has(cell) ? cell : null;
  tip.hidden = !tipped;
  if (!tipped) return;
  const [title, pairs] = tips.get(cell);
  tip.replaceChildren(h("strong", {}, title), facts(pairs));
  cell.setAttribute("aria-describedby", tip.id);
  tip.style.left = 0; // so that it takes its full width before it is measured
  const box = cell.getBoundingClientRect();
  const fitsBelow = box.bottom + tip.offsetHeight + 8 < innerHeight;
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.max(8, Math.min(box.left, rightmost))}px`;
  tip.style.top = `${fitsBelow ? box.bottom + 4 : box.top - tip.offsetHeight - 4}px`;
}

addEventListener("focusin", (event) => showTip(event.target));
addEventListener("mousemove", (event) => tipped?.contains(event.target) || showTip(event.target));
addEventListener("keydown", (event) => event.key === "Escape" && showTip(null));
addEventListener("scroll", () => showTip(tipped === document.activeElement ? tipped : null), true);
