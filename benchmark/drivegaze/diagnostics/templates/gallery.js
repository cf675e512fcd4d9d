// The gallery: which view is shown, and which frames. The frames themselves are templates in the page.

const slug = (text) => text.toLowerCase().replaceAll(" ", "-");
const plots = byId("time");
const views = [
  ...data.headings.map((heading) => [
    slug(heading.title),
    heading.title,
    "frames",
    () => drawFrames(heading),
  ]),
  ["strata", "By stratum", "strata", () => {}],
  ...(plots ? [["time", "Over time", "time", drawMoment]] : []),
];
const usual = views[data.headings.findIndex(({ lists }) => "|" in lists)];

function draw() {
  const [[id, , section, view], links] = chooseView(views, ["stratum", "class", "bare"], usual);
  for (const each of document.querySelectorAll("main > section")) each.hidden = each.id !== section;
  for (const each of document.querySelectorAll("[data-view]")) each.hidden = !each.dataset.view.includes(id);
  for (const each of document.querySelectorAll("article")) each.remove();
  document.body.classList.toggle("bare", state.has("bare"));
  const shown = view();
  fill("views", links());
  return shown;
}

const exhibit = (row) => byId(`row-${row}`).content.firstElementChild.cloneNode(true);

function drawFrames({ lists }) {
  const stratum = choose("stratum", "stratum", data.strata, (each) => each.id);
  const failures = Object.keys(data.failures);
  const failure = choose("class", "class", ["", ...failures], (name) => name);
  const strata = data.strata.map(({ id, axis, name, meaning }) => [
    id,
    meaning ? `${name}: ${meaning}` : name,
    axis,
  ]);
  const kinds = [["", "Any"], ...failures.map((name) => [name, `${name} (${stratum.shares[name]}%)`])];
  fill("controls", [
    strata.length > 1 && select("stratum", "Stratum", strata),
    failures.length > 0 && select("class", "Failure class", kinds),
    chip("maps", "show maps", !state.has("bare"), (on) => go({ bare: !on && "1" })),
  ]);
  fill("chosen", [
    stratum.id && [
      h("b", {}, `${stratum.axis} ${stratum.name}`),
      stratum.meaning && ` (${stratum.meaning})`,
      ` has ${stratum.frames} frames. `,
    ],
    failure && [
      h("b", {}, failure),
      ` is the class of ${stratum.shares[failure]}% of ${stratum.id ? "them" : "all frames"}. ${data.failures[failure]}`,
    ],
  ]);
  const rows = lists[`${stratum.id}|${failure}`];
  fill("exhibits", rows?.map(exhibit) ?? empty("No frame belongs in this list."));
}

/** Open the frame that the state names, under its video's plot. */
function drawMoment() {
  const marks = [...plots.querySelectorAll("[data-row]")];
  const mark = choose("frame", "frame", [null, ...marks], (each) => each?.dataset.frame);
  for (const each of marks) each.setAttribute("aria-current", each === mark);
  const plot = mark?.closest(".moment");
  plot?.append(exhibit(mark.dataset.row));
  return plot;
}
