// The scores view: one benchmark's models, ranked by one metric.

function scoresView() {
  const { board, contest, metric } = chosen();
  if (!contest) return unrankedView(board);
  const axes = [...new Set(contest.strata.slice(1).map((stratum) => stratum.axis))];
  const axis = axes.find((name) => name === state.get("axis")) ?? "";
  const axisOptions = [["", "Overall"], ...axes.map((name) => [name, `By ${name}`])];
  const search = h("input", {
    id: "find",
    type: "search",
    value: state.get("find"),
    input: (event) => update({ find: event.target.value }, { controls: false }),
  });
  const columns = axis ? strataColumns(contest, metric, axis) : overallColumns(contest, metric);
  const rows = sorted(
    metric.rows.filter((row) => passes(contest.models[row.model])),
    contest,
    columns,
  );
  const hidden = metric.rows.length - rows.length;
  return {
    controls: [
      h(
        "div",
        { class: "fields" },
        benchmarkSelect(board),
        metricSelect(board, metric),
        select("axis", "Axis", axisOptions, axis, (name) => update({ axis: name, sort: "", reversed: "" })),
        field("Find a model", search),
      ),
      h(
        "div",
        { class: "filters" },
        filter(
          "Regime",
          "hide",
          contest.models.map((model) => model.regime),
        ),
        filter(
          "May use",
          "without",
          contest.models.flatMap((model) => model.inputs),
        ),
        chip("intervals", "show intervals", state.has("intervals"), (on) => update({ intervals: on && "1" })),
      ),
    ],
    content: [
      h("div", { class: "caption" }, metricHeading(metric), legend(metric)),
      rows.length
        ? scoresTable(contest, metric, columns, rows, !axis)
        : h("p", { class: "card empty" }, "No model passes these filters."),
      notes([
        ...(hidden
          ? [`The filters hide ${hidden} of ${metric.rows.length} models. Ranks are among all.`]
          : []),
        board.description,
        ...new Set(
          [metric, ...columns.map((column) => column.metric)].flatMap((each) => each.notes.slice(1)),
        ),
        metric.notes[0],
      ]),
      signatureOf(board),
    ],
  };
}

/** Ticked boxes, one for each of `values`. The state lists under `key` those that are not ticked. */
function filter(label, key, values) {
  const toggle = (value, on) => {
    const others = state.getAll(key).filter((each) => each !== value);
    update({ [key]: on ? others : [...others, value] });
  };
  const chips = [...new Set([...values, ...state.getAll(key)])]
    .sort()
    .map((value) =>
      chip(`${key}-${value}`, value, !state.getAll(key).includes(value), (on) => toggle(value, on)),
    );
  return (
    chips.length > 0 &&
    h("div", { class: "chips", role: "group", "aria-label": label }, h("span", {}, label), chips)
  );
}

function passes(model) {
  return (
    !state.getAll("hide").includes(model.regime) &&
    !state.getAll("without").some((input) => model.inputs.includes(input)) &&
    model.label.toLowerCase().includes((state.get("find") ?? "").trim().toLowerCase())
  );
}

const isGain = (metric) => metric.key !== metric.of;

function legend(metric) {
  const bar = h("span", { class: isGain(metric) && "signed" });
  return h("small", { class: "legend", "aria-hidden": "true" }, "worse", bar, "better");
}

/** Columns of one metric that share a scale of colour. `places` are indices into the contest's strata. */
function columnsOf(contest, metric, places) {
  const values = metric.rows.flatMap((row) => places.map((place) => valueOf(row.scores[place])));
  const scale = scaleOf(isGain(metric) ? [0, ...values.map(Math.abs)] : values);
  const colour = (value) =>
    isGain(metric)
      ? { shade: value && scale(Math.abs(value)), loss: value < 0 }
      : { shade: metric.higher ? scale(value) : 1 - scale(value) };
  const rows = new Map(metric.rows.map((row) => [row.model, row]));
  return places.map((place) => {
    const stratum = contest.strata[place];
    const scoreOf = (model) => rows.get(model).scores[place];
    return { id: stratum.name, heading: stratum.name, metric, stratum, colour, scoreOf };
  });
}

function strataColumns(contest, metric, axis) {
  const places = [...contest.strata.keys()].filter((place) => !place || contest.strata[place].axis === axis);
  return columnsOf(contest, metric, places);
}

function overallColumns(contest, metric) {
  return contest.metrics
    .filter((each) => each.headline || each === metric)
    .map((each) => ({ ...columnsOf(contest, each, [0])[0], id: each.key, heading: each.heading }));
}

/** Best first, or by name; models with no score stay last either way. */
function sorted(rows, contest, columns) {
  const sign = state.has("reversed") ? -1 : 1;
  const column = columns.find((each) => each.id === state.get("sort"));
  if (column) {
    const worth = (row) => valueOf(column.scoreOf(row.model)) * (column.metric.higher ? 1 : -1);
    return rows.sort((a, b) => isNaN(worth(a)) - isNaN(worth(b)) || sign * (worth(b) - worth(a)) || 0);
  }
  if (state.get("sort") !== "model") return rows;
  const name = (row) => contest.models[row.model].name;
  return rows.sort((a, b) => sign * name(a).localeCompare(name(b), "en", { numeric: true }));
}

/** A click sorts, the next reverses, and the third goes back to the order of rank. */
function sortHeading(id, text, risesFirst, numeric) {
  const active = state.get("sort") === id;
  const reversed = active && state.has("reversed");
  const click = () => update({ sort: reversed ? "" : id, reversed: active && !reversed && "1" });
  const order = active && (risesFirst !== reversed ? "ascending" : "descending");
  return h(
    "th",
    { scope: "col", class: classes({ number: numeric, reversed }), "aria-sort": order },
    h("button", { id: `sort-${id}`, click }, breakable(text)),
  );
}

function scoresTable(contest, metric, columns, rows, isOverall) {
  const withWorst = isOverall && metric.of === contest.metrics[0].key && contest.strata.length > 1;
  const headings = [
    sortHeading("model", "Model", true, false),
    columns.map((column) => sortHeading(column.id, column.heading, !column.metric.higher, true)),
    withWorst && h("th", { scope: "col" }, "Worst stratum"),
  ];
  const line = (row) => {
    const model = contest.models[row.model];
    return h(
      "tr",
      {},
      modelCell(contest, model, row.rank),
      columns.map((column) => colouredCell(model, column, column.scoreOf(row.model))),
      withWorst && h("td", { class: "unbroken" }, model.facts["Worst stratum"]),
    );
  };
  const counts = (kind) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, kind),
      columns.map((column) => h("td", { class: "number" }, column.stratum[kind])),
      withWorst && h("td"),
    );
  return grid(metric.heading, headings, rows.map(line), [counts("frames"), counts("videos")]);
}

function modelCell(contest, model, rank) {
  const rival = contest.models[model === contest.models[0] ? 1 : 0] ?? model;
  const href = address({ view: "compare", a: model.name, b: rival.name });
  const { Regime, Inputs, Origin } = model.facts;
  const about = [Regime, Inputs !== "none" && Inputs !== Regime && Inputs, Origin]
    .filter(Boolean)
    .join(" · ");
  const name = h("div", { class: "name" }, h("a", { href }, model.label), h("small", {}, about));
  const cell = h(
    "th",
    { scope: "row" },
    h("div", { class: "model" }, h("span", { class: "rank" }, rank), name),
  );
  return withTip(cell, model.label, { ...model.facts, Paper: null, Code: null });
}

function colouredCell(model, { metric, stratum, colour }, score) {
  if (!score) return scoreCell(score);
  const cell = scoreCell(score, state.has("intervals"), colour(valueOf(score)));
  return withTip(cell, `${model.name}: ${stratum.name}`, scoreFacts(metric, stratum, score));
}

function scoreFacts(metric, stratum, score) {
  const videos = stratum.videos + (score?.[0].endsWith("†") ? ", too few for a verdict" : "");
  return { [metric.heading]: score?.[0], "95% interval": score?.[1], Frames: stratum.frames, Videos: videos };
}
