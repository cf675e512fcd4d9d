// The leaderboard page: which view is drawn, and the choices that its views share.

const views = [
  ["scores", "Scores", scoresView],
  ["compare", "Compare", compareView],
  ["history", "History", historyView],
  ...(data.papers.length ? [["reported", "Reported", reportedView]] : []),
  ["submit", "Submit", submitView],
];

function draw(isTyping) {
  const [[, title, view], links] = chooseView(views, ["benchmark", "metric"]);
  const board = choose("benchmark", "benchmark", data.benchmarks, (each) => each.key);
  const frames = () => [...document.querySelectorAll(".scroll")];
  const scrolled = document.activeElement.matches("thead *") ? frames().map((each) => each.scrollLeft) : [];
  const { name = board.title, about = board.description, controls, content } = view(board);
  document.title = `${title}: ${name} · drivegaze`;
  showTip(null);
  fill("views", links());
  fill("heading", [h("h1", {}, name), h("p", { class: "quiet" }, about)]);
  if (!isTyping) fill("controls", controls);
  fill("content", content);
  scrolled.forEach((left, place) => frames()[place]?.scrollTo(left, 0));
}

/** A link to another view of the present benchmark. */
const viewAddress = (view, keys) => address(keys, { view, benchmark: state.get("benchmark") });

function benchmarkSelect() {
  const hasTwin = (one) => data.benchmarks.some((other) => other !== one && other.title === one.title);
  const options = data.benchmarks.map((each) => [
    each.key,
    // A narrow menu cuts off the end of a title, which is where it says that it is partial.
    `${each.partial ? "Partial: " : ""}${each.title}${hasTwin(each) ? ` (${each.key})` : ""}`,
  ]);
  return select("benchmark", "Benchmark", options);
}

/** The metric that the state names, its contest, and the menu of them all. */
function chooseMetric(board, isOffered = () => true) {
  const options = board.contests.flatMap((contest) =>
    contest.metrics.filter(isOffered).map((metric) => ({ contest, metric })),
  );
  const chosen = choose("metric", "metric", options, ({ metric }) => metric.key);
  const listed = options.map(({ contest, metric }) => [metric.key, metric.heading, contest.kind]);
  return { ...chosen, metricSelect: select("metric", "Metric", listed, { sort: "", reversed: "" }) };
}

const isGain = (metric) => metric.key !== metric.of;
const titled = (title, about) => h("h2", {}, title, " ", h("span", { class: "quiet" }, about));

function signatureOf(board) {
  return h(
    "details",
    { class: "notes" },
    h("summary", {}, `Signature ${board.key}`),
    "Only results with this signature are ranked together.",
    h("pre", {}, board.signature.join("\n")),
  );
}

function unrankedView() {
  return {
    controls: fields(benchmarkSelect()),
    content: empty("These results have no headline metric. See them with: drivegaze table"),
  };
}
