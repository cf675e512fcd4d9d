// A page's one state, which is the part of its address after the #. Each page has its own `draw`.

const data = JSON.parse(byId("data").textContent);
let state;
let gone; // what the address names and the page does not have

/** The address of a state with some changes. An empty value drops its key. */
function address(changes, base = state) {
  const next = new URLSearchParams(base);
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of nodes([values])) next.append(key, value);
  }
  return `#${next}`;
}

/**
 * The option that the state names under `key`, or else `usual`. The choice is written into the state,
 * so that a copied address still means the same after the page is rebuilt with other results.
 */
function choose(key, noun, options, idOf, usual = options[0]) {
  const named = state.get(key);
  const found = options.find((each) => idOf(each) === named);
  if (named && found === undefined) gone.push(`the ${noun} “${named}”`);
  const chosen = found ?? usual;
  if (chosen && idOf(chosen)) state.set(key, idOf(chosen));
  else state.delete(key);
  return chosen;
}

/** The view that the state names, of `views` as [id, title, ...]. Links to the others keep the keys `kept`. */
function chooseView(views, kept, usual) {
  const view = choose("view", "view", views, ([id]) => id, usual);
  const links = () => {
    const shared = [...state].filter(([key]) => kept.includes(key));
    return views.map(([id, title]) =>
      h(
        "a",
        {
          id: `view-${id}`,
          href: address({}, [["view", id], ...shared]),
          "aria-current": id === view[0] && "page",
        },
        title,
      ),
    );
  };
  return [view, links];
}

/** Follow a control. Back undoes it, unless it is one more letter of a search. */
function go(changes, { isTyping = false } = {}) {
  history[isTyping ? "replaceState" : "pushState"](null, "", address(changes));
  show({ isTyping, isLink: false });
}

/** Draw the state that the address holds, and leave the focus where it was. */
function show({ isTyping = false, isLink = true } = {}) {
  const [focused, viewBefore] = [document.activeElement.id, state?.get("view")];
  state = new URLSearchParams(location.hash.slice(1));
  gone = [];
  const shown = draw(isTyping);
  // A control may well choose a benchmark that lacks the present metric. Only a link is owed a warning.
  const isBroken = isLink && gone.length > 0;
  byId("gone").hidden = !isBroken;
  fill(
    "gone",
    isBroken && `This page no longer has ${gone.join(", or ")}. It shows something else in its place.`,
  );
  if (!isBroken) history.replaceState(null, "", address({}));
  if (viewBefore && viewBefore !== state.get("view")) scrollTo(0, 0);
  if (focused) byId(focused)?.focus({ preventScroll: true });
  shown?.scrollIntoView({ block: "nearest" });
  placeHeadings();
}

addEventListener("hashchange", () => show());
addEventListener("DOMContentLoaded", () => show());
