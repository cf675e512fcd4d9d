// The page's state, which lives in the address after the #, and what all views share.

const data = JSON.parse(document.getElementById("data").textContent);
const views = new Map([
  ["", ["Scores", scoresView]],
  ["compare", ["Compare", compareView]],
  ["history", ["History", historyView]],
  ...(data.papers.length ? [["reported", ["Reported", reportedView]]] : []),
]);
let state;

/** The address of the present state with some changes. An empty value drops its key. */
function address(changes) {
  const next = new URLSearchParams(state);
  for (const [key, values] of Object.entries(changes)) {
    next.delete(key);
    for (const value of nodes([values])) next.append(key, value);
  }
  return `#${next}`;
}

function update(changes, options) {
  history.replaceState(null, "", address(changes));
  draw(options);
}

/** What the state names, or else the first of each. */
function chosen() {
  const board = data.benchmarks.find((each) => each.key === state.get("benchmark")) ?? data.benchmarks[0];
  const isWanted = (metric) => metric.key === state.get("metric");
  const contest = board.contests.find((each) => each.metrics.some(isWanted)) ?? board.contests[0];
  return { board, contest, metric: contest?.metrics.find(isWanted) ?? contest?.metrics[0] };
}

function benchmarkSelect(board) {
  const hasTwin = (one) => data.benchmarks.some((other) => other !== one && other.title === one.title);
  const options = data.benchmarks.map((each) => [
    each.key,
    hasTwin(each) ? `${each.title} (${each.key})` : each.title,
  ]);
  return select("benchmark", "Benchmark", options, board.key, (benchmark) =>
    update({ benchmark, dataset: "" }),
  );
}

function metricSelect(board, metric, isOffered = () => true) {
  const options = board.contests.flatMap((contest) =>
    contest.metrics.filter(isOffered).map((each) => [each.key, each.heading, contest.kind]),
  );
  return select("metric", "Metric", options, metric.key, (key) =>
    update({ metric: key, sort: "", reversed: "" }),
  );
}

const metricHeading = (metric) =>
  h("h2", {}, metric.heading, " ", h("span", { class: "quiet" }, metric.summary));

function signatureOf(board) {
  return h(
    "details",
    { class: "notes" },
    h("summary", {}, `Signature ${board.key}`),
    "Only results with this signature are ranked together.",
    h("pre", {}, board.signature.join("\n")),
  );
}

function unrankedView(board) {
  return {
    controls: h("div", { class: "fields" }, benchmarkSelect(board)),
    content: h(
      "p",
      { class: "card empty" },
      "These results have no headline metric. See them with: drivegaze table",
    ),
  };
}

/** Build the view anew, and leave the focus and the scrolling where they were. */
function draw({ controls = true } = {}) {
  state = new URLSearchParams(location.hash.slice(1));
  const current = views.has(state.get("view")) ? state.get("view") : "";
  const focused = document.activeElement.id;
  const scrolled = focused.startsWith("sort-") ? document.querySelector(".scroll").scrollLeft : 0;
  const fill = (id, children) => document.getElementById(id).replaceChildren(...nodes([children]));
  const link = ([view, [text]]) =>
    h("a", { id: `view-${text}`, href: address({ view }), "aria-current": view === current && "page" }, text);
  const drawn = views.get(current)[1]();
  showTip(null);
  fill("views", [...views].map(link));
  if (controls) fill("controls", drawn.controls);
  fill("content", drawn.content);
  document.querySelector(".scroll")?.scrollTo(scrolled, 0);
  document.getElementById(focused)?.focus({ preventScroll: true });
}

addEventListener("hashchange", () => {
  draw();
  scrollTo(0, 0);
});
draw();
