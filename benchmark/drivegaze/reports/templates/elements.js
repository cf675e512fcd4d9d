// The parts that pages are built from. Text always goes in as text nodes, never as markup.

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

const byId = (id) => document.getElementById(id);
const nodes = (children) => children.flat(Infinity).filter(Boolean);
const fill = (id, children) => byId(id).replaceChildren(...nodes([children]));
const classes = (flags) =>
  Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");
const notes = (lines) =>
  h(
    "ul",
    { class: "notes" },
    nodes(lines).map((line) => h("li", {}, line)),
  );
const empty = (...text) => h("p", { class: "card empty" }, text);
const fields = (...controls) => h("div", { class: "fields" }, controls);
const field = (label, control) =>
  h("div", { class: "field" }, h("label", { for: control.id }, label), control);
const textOrLink = (cell) => (cell?.address ? h("a", { href: cell.address }, cell.text) : cell);

function facts(pairs) {
  const known = Object.entries(pairs).filter(([, value]) => value);
  return h(
    "dl",
    {},
    known.map(([name, value]) => [h("dt", {}, name), h("dd", {}, textOrLink(value))]),
  );
}

/** A menu for one key of the state. `options` are [value, text], or [value, text, group]. */
function select(key, label, options, otherChanges = {}) {
  const groups = [...new Set(options.map(([, , group]) => group))];
  const within = (group) =>
    options
      .filter((option) => option[2] === group)
      .map(([value, text]) => h("option", { value, selected: value === state.get(key) }, text));
  const listed = groups.map((group) =>
    group && groups.length > 1 ? h("optgroup", { label: group }, within(group)) : within(group),
  );
  const change = (event) => go({ [key]: event.target.value, ...otherChanges });
  return field(label, h("select", { id: key, change }, listed));
}

function chip(id, text, checked, change) {
  const box = h("input", { id, type: "checkbox", checked, change: (event) => change(event.target.checked) });
  return h("label", { class: "chip" }, box, text);
}
