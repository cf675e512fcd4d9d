// The compare view: what `drivegaze compare OLD NEW` says of two models, or of two versions of one.

function compareView(board) {
  if (!board.contests.length) return unrankedView();
  const gain = board.contests
    .flatMap((each) => each.metrics)
    .find((each) => each.key === state.get("metric"));
  if (gain) state.set("metric", gain.of);
  const { contest, metric, metricSelect } = chooseMetric(board, (each) => !isGain(each));
  const { models } = contest;
  const side = (key, usual) => {
    const latest = models.find((model) => model.name === state.get(key)); // as a command reads a bare name
    if (latest) state.set(key, latest.id);
    return choose(key, "result", models, (model) => model.id, usual);
  };
  const pair = [side("a", models[1]), side("b", models[0])];
  const ranked = rankedModels(contest);
  const options = models.map((model) => [
    model.id,
    model.label,
    ranked.includes(model) ? "Latest" : "Other versions",
  ]);
  const swap = h("button", { id: "swap", click: () => go({ a: pair[1].id, b: pair[0].id }) }, "Swap");
  return {
    controls: fields(
      benchmarkSelect(),
      metricSelect,
      select("a", "Old", options),
      select("b", "New", options),
      swap,
    ),
    content: [
      pair[0] === pair[1] ? empty("Choose two different results.") : comparison(board, contest, metric, pair),
      h("div", { class: "pair" }, [...new Set(pair)].map(modelCard)),
    ],
  };
}

/** The conclusion for this order and, for each stratum, the change, its p-value and the verdict. */
function testOf(contest, metric, [older, newer]) {
  const stored = (one, other) => contest.pairs[`${metric.key} ${one} ${other}`];
  const test = stored(older, newer) ?? stored(newer, older);
  const order = stored(older, newer) ? 0 : 1;
  // A change is stored once. The other order has the same digits, with the other signs.
  const negated = (text) => text.replace(/[+-](?=[\d.]*[1-9])/g, (sign) => (sign === "+" ? "-" : "+"));
  const turned = ([text, interval]) => [
    negated(text),
    negated(interval).replace(/\[(.*), (.*)\]/, "[$2, $1]"),
  ];
  const inOrder = ([change, p, ...verdicts]) => [order ? turned(change) : change, p, verdicts[order]];
  return {
    conclusion: test?.conclusions[order],
    changes: test?.changes?.map((each) => each && inOrder(each)),
  };
}

const toneOf = (text) =>
  /^(Regression|worse|REGRESSION)/.test(text) ? "worse" : text === "better" ? "better" : "quiet";

function comparison(board, contest, metric, pair) {
  const places = pair.map((model) => contest.models.indexOf(model));
  const { conclusion, changes } = testOf(contest, metric, places);
  const plot =
    changes &&
    rangePlot(
      changes.map((each) => each?.[0]),
      true,
    );
  const headings = nodes([
    heading("Stratum"),
    changes && [heading("Verdict"), heading("Change", "number"), plotHeading()],
    ["Old", "New"].map((text) => heading(text, "number")),
    changes && heading("p", "number"),
    heading("Videos", "number"),
  ]);
  const line = (stratum, place) => {
    const [change, p, verdict] = changes?.[place] ?? [];
    const tone = toneOf(verdict);
    const side = (model, index) => {
      const score = metric.scores[places[index]][place];
      return withScoreTip(scoreCell(score?.slice(0, 2)), model.id, metric, stratum, score);
    };
    return [
      stratum.axis !== (contest.strata[place - 1]?.axis ?? "") && groupRow(stratum.axis, headings.length),
      h(
        "tr",
        {},
        rowHeading(h("span", {}, breakable(stratum.name))),
        changes && [
          h("td", { class: `verdict ${tone}` }, verdict ?? "not compared"),
          scoreCell(change, true),
          plot(change, tone),
        ],
        pair.map(side),
        changes && h("td", { class: "number" }, p),
        h("td", { class: "number quiet" }, stratum.videos),
      ),
    ];
  };
  const looksLikeOption = pair.some((model) => model.name.startsWith("-"));
  const names = nodes([looksLikeOption && "--", pair.map((model) => model.argument)]).join(" ");
  return [
    h(
      "p",
      { id: "conclusion", class: toneOf(conclusion) === "worse" ? "warning" : "notice" },
      conclusion ??
        "This page holds no paired test of these two on this metric. The command below gives one.",
    ),
    titled(metric.heading, metric.summary),
    grid("Comparison", headings, contest.strata.map(line)),
    notes([
      changes &&
        "The change is new less old, with its 95% interval, paired by video. The p-values have Holm's " +
          "correction across the strata. A regression is a loss that is significant, and large enough to matter.",
      pair.map((model) => model.caveats),
    ]),
    h(
      "pre",
      { class: "command" },
      `drivegaze compare --signature ${board.key} --metric ${metric.key} ${names}`,
    ),
  ];
}

function modelCard(model, place) {
  return h(
    "section",
    { class: "card" },
    h("small", {}, ["Old", "New"][place]),
    h("h2", {}, model.label),
    model.summary && h("p", { class: "quiet" }, model.summary),
    facts(model.facts),
    h("pre", { class: "quiet" }, model.commands.join("\n")),
    h("a", { href: viewAddress("history", { model: model.name }) }, "Its versions"),
  );
}
