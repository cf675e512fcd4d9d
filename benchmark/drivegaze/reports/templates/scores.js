// The scores view: one benchmark's models, ranked. Maps and texts each get a table.

function scoresView(board) {
  if (!board.contests.length) return unrankedView();
  const { contest: first, metric, metricSelect } = chooseMetric(board);
  const axes = [...new Set(first.strata.map((stratum) => stratum.axis))];
  const axis = choose("axis", "axis", axes, (name) => name);
  const tables = [first, ...board.contests.filter((each) => each !== first)].map((contest) => {
    const rankedBy = contest === first ? metric : contest.metrics[0];
    const columns = axis ? strataColumns(contest, rankedBy, axis) : overallColumns(contest, rankedBy);
    return { contest, metric: rankedBy, columns };
  });
  const sortable = tables.flatMap(({ columns }) => columns.map((column) => column.id));
  choose("sort", "column", ["", "model", ...sortable], (id) => id);

  const axisOptions = axes.map((name) => [name, name ? `By ${name}` : "Overall"]);
  const input = (event) => go({ find: event.target.value }, { isTyping: true });
  const models = board.contests.flatMap(rankedModels);
  const sections = tables.map(rankingSection).filter(Boolean);
  return {
    controls: [
      fields(
        benchmarkSelect(),
        metricSelect,
        axes.length > 1 && select("axis", "Axis", axisOptions, { sort: "", reversed: "" }),
        field("Find a model", h("input", { id: "find", type: "search", value: state.get("find"), input })),
      ),
      h(
        "div",
        { class: "filters" },
        filter(
          "Regime",
          "hide",
          models.map((model) => model.regime),
        ),
        filter(
          "May use",
          "without",
          models.flatMap((model) => model.inputs),
        ),
        chip("intervals", "show intervals", state.has("intervals"), (on) => go({ intervals: on && "1" })),
      ),
    ],
    content: [
      sections.length ? sections : empty("No model of this benchmark passes these filters."),
      foundElsewhere(board),
      signatureOf(board),
    ],
  };
}

const rankedModels = (contest) => contest.metrics[0].ranking.map((row) => contest.models[row.model]);
const isFound = (model) => model.label.toLowerCase().includes((state.get("find") ?? "").trim().toLowerCase());

function passes(model) {
  const usesHidden = state.getAll("without").some((input) => model.inputs.includes(input));
  return isFound(model) && !usesHidden && !state.getAll("hide").includes(model.regime);
}

/** Ticked boxes, one for each of `values`. The state lists under `key` those that are not ticked. */
function filter(label, key, values) {
  const off = state.getAll(key);
  const toggle = (value) => (on) =>
    go({ [key]: on ? off.filter((each) => each !== value) : [...off, value] });
  const chips = [...new Set([...values, ...off])]
    .sort()
    .map((value) => chip(`${key}-${value}`, value, !off.includes(value), toggle(value)));
  return (
    chips.length > 0 &&
    h("div", { class: "chips", role: "group", "aria-label": label }, h("span", {}, label), chips)
  );
}

function foundElsewhere(board) {
  const find = state.get("find");
  const links = data.benchmarks
    .filter((each) => find && each !== board && each.contests.flatMap(rankedModels).some(isFound))
    .map((each) => h("a", { href: viewAddress("scores", { benchmark: each.key, find }) }, each.title));
  return links.length > 0 && h("p", { class: "links" }, h("span", {}, "Found on other benchmarks:"), links);
}

function rankingSection({ contest, metric, columns }) {
  const hasScore = (row) => columns.some((column) => column.metric && !isNaN(column.value(row)));
  const all = metric.ranking.filter((row) => !contest.models[row.model].ceiling || hasScore(row));
  const rows = sorted(
    all.filter((row) => passes(contest.models[row.model])),
    contest,
    columns,
  );
  const hidden = all.length - rows.length;
  const metrics = [metric, ...columns.map((column) => column.metric)];
  const caveats = nodes([...new Set(metrics.flatMap((each) => each?.notes.slice(1)))]);
  const legend = ["worse", h("span", { class: isGain(metric) && "signed" }), "better"];
  return (
    rows.length > 0 &&
    h(
      "section",
      {},
      h(
        "div",
        { class: "caption" },
        titled(`${contest.kind}, by ${metric.heading}`, metric.summary),
        h("small", { class: "legend", "aria-hidden": "true" }, legend),
      ),
      rankingTable(contest, metric, columns, rows),
      notes([
        hidden && `The filters hide ${hidden} of ${all.length} rows. Ranks are among all.`,
        metric.notes[0],
        !state.has("axis") && contest.costNote,
      ]),
      caveats.length > 0 &&
        h(
          "details",
          { class: "notes", open: caveats.length < 7 },
          h("summary", {}, "Notes on these rows"),
          notes(caveats),
        ),
    )
  );
}

// A column has an id, a heading and each row's `cell`. With `value` and `higher` it can be sorted.

/** Columns of one metric that share a scale of colour. `places` are indices into the contest's strata. */
function scoreColumns(contest, metric, places) {
  const tinted = new Set(metric.ranking.filter((row) => !row.unranked).map((row) => row.model));
  const values = [...tinted].flatMap((model) => places.map((place) => valueOf(metric.scores[model][place])));
  const scale = scaleOf(isGain(metric) ? [0, ...values.map(Math.abs)] : values);
  const colour = (value) =>
    isGain(metric)
      ? { shade: value && scale(Math.abs(value)), loss: value < 0 }
      : { shade: metric.higher ? scale(value) : 1 - scale(value) };
  return places.map((place) => {
    const stratum = contest.strata[place];
    const scoreOf = (row) => metric.scores[row.model][place];
    const cell = (row) => {
      const score = scoreOf(row);
      if (!score) return scoreCell(score);
      const drawn = scoreCell(score, state.has("intervals"), tinted.has(row.model) && colour(valueOf(score)));
      return withScoreTip(drawn, contest.models[row.model].name, metric, stratum, score);
    };
    const value = (row) => valueOf(scoreOf(row));
    return { id: stratum.name, heading: stratum.name, higher: metric.higher, metric, stratum, value, cell };
  });
}

function strataColumns(contest, metric, axis) {
  const places = [...contest.strata.keys()].filter((place) => !place || contest.strata[place].axis === axis);
  return scoreColumns(contest, metric, places);
}

function overallColumns(contest, metric) {
  const scores = contest.metrics
    .filter((each) => each.headline || each === metric)
    .map((each) => ({ ...scoreColumns(contest, each, [0])[0], id: each.key, heading: each.heading }));
  return [...scores, ...contest.facts.map((name) => factColumn(contest, name))];
}

/** A fact with a number behind it is a cost, of which less is better. */
function factColumn({ models }, name) {
  const isCost = models.some((model) => name in model.costs);
  return {
    id: name,
    heading: name,
    higher: false,
    value: isCost && ((row) => models[row.model].costs[name] ?? NaN),
    cell: (row) => h("td", { class: isCost ? "number" : "fact" }, models[row.model].facts[name]),
  };
}

/** Best first, or by name. The ceiling stays first, and rows with no rank or no value last. */
function sorted(rows, contest, columns) {
  const sign = state.has("reversed") ? -1 : 1;
  const model = (row) => contest.models[row.model];
  const column = columns.find((each) => each.value && each.id === state.get("sort"));
  const tier = (row) =>
    model(row).ceiling ? -1 : column ? !!row.unranked + 2 * isNaN(column.value(row)) : 0;
  const order = (a, b) => {
    if (column) return (column.value(a) - column.value(b)) * (column.higher ? -1 : 1);
    return (
      state.get("sort") === "model" && model(a).name.localeCompare(model(b).name, "en", { numeric: true })
    );
  };
  return rows.sort((a, b) => tier(a) - tier(b) || sign * order(a, b) || 0);
}

/** A click sorts, the next reverses, and the third goes back to the order of rank. */
function sortHeading(contest, { id, heading: text, higher }) {
  const active = state.get("sort") === id;
  const reversed = active && state.has("reversed");
  const click = () => go({ sort: reversed ? "" : id, reversed: active && !reversed && "1" });
  const order = active && (higher === reversed ? "ascending" : "descending");
  return h(
    "th",
    { scope: "col", class: classes({ number: id !== "model", reversed }), "aria-sort": order },
    h("button", { id: `sort-${contest.kind}-${id}`, click }, breakable(text)),
  );
}

function rankingTable(contest, metric, shown, rows) {
  const close = { heading: "Close to", cell: (row) => h("td", { class: "fact" }, row.close) };
  const columns = rows.some((row) => row.close) ? [...shown, close] : shown;
  const headings = [
    sortHeading(contest, { id: "model", heading: "Model", higher: false }),
    columns.map((column) => (column.value ? sortHeading(contest, column) : heading(column.heading))),
  ];
  const line = (row) =>
    h(
      "tr",
      { class: contest.models[row.model].ceiling && "ceiling" },
      modelCell(contest, metric, row),
      columns.map((column) => column.cell(row)),
    );
  const counts = (kind) =>
    h(
      "tr",
      {},
      rowHeading(kind),
      columns.map((column) => h("td", { class: "number" }, column.stratum?.[kind])),
    );
  return grid(`${contest.kind}, by ${metric.heading}`, headings, rows.map(line), [
    counts("frames"),
    counts("videos"),
  ]);
}

/** A model's name leads to what it gains or loses against the leader, or the leader's against the second. */
function modelCell(contest, metric, row) {
  const model = contest.models[row.model];
  const rival = contest.models[(metric.ranking.find((other) => other !== row) ?? row).model];
  const href = viewAddress("compare", { metric: metric.of, a: rival.id, b: model.id });
  const tag = model.ceiling ? "human ceiling" : row.unranked && "unranked";
  const cell = rowHeading(
    h("span", { class: "rank" }, row.rank),
    h(
      "div",
      { class: "name" },
      h("a", { href }, model.label),
      h(
        "small",
        {},
        tag && [h("mark", { class: model.ceiling && "calm" }, tag), " "],
        !model.ceiling && model.about,
      ),
    ),
  );
  return withTip(cell, model.label, { Unranked: row.unranked, ...model.facts, Paper: null, Code: null });
}

function withScoreTip(cell, name, metric, stratum, score) {
  const videos = stratum.videos + (score?.[0].endsWith("†") ? ", too few for a verdict" : "");
  const pairs = {
    [metric.heading]: score?.[0],
    "95% interval": score?.[1],
    Frames: stratum.frames,
    Videos: videos,
  };
  return withTip(cell, `${name}: ${stratum.name}`, pairs);
}
