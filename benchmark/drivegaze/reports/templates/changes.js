// The views of change: two models side by side, and one model's versions. And the papers' numbers.

function compareView() {
  const { board, contest, metric: picked } = chosen();
  if (!contest) return unrankedView(board);
  const metric = contest.metrics.find((each) => each.key === picked.of);
  const { models } = contest;
  const placeOf = (key, otherwise) => {
    const place = models.findIndex((model) => model.name === state.get(key));
    return place < 0 ? otherwise : place;
  };
  const [a, b] = [placeOf("a", Math.min(1, models.length - 1)), placeOf("b", 0)];
  const options = models.map((model) => [model.name, model.label]);
  const modelSelect = (key, label, place) =>
    select(key, label, options, models[place].name, (name) => update({ [key]: name }));
  // A pair is tested one way round: the one ranked higher is the new.
  const [older, newer] = [Math.max(a, b), Math.min(a, b)];
  return {
    controls: h(
      "div",
      { class: "fields" },
      benchmarkSelect(board),
      metricSelect(board, metric, (each) => !isGain(each)),
      modelSelect("a", "One model", a),
      modelSelect("b", "Another", b),
    ),
    content: [
      a === b
        ? h("p", { class: "card empty" }, "Choose two different models.")
        : pairTable(board, contest, metric, older, newer),
      h(
        "div",
        { class: "pair" },
        [...new Set([older, newer])].map((place) => modelCard(models[place])),
      ),
    ],
  };
}

function pairTable(board, contest, metric, older, newer) {
  const pair = [contest.models[older], contest.models[newer]];
  const scores = [older, newer].map((place) => metric.rows.find((row) => row.model === place).scores);
  const changes = contest.pairs[`${metric.key} ${older} ${newer}`];
  const plot =
    changes &&
    rangePlot(
      changes.map((each) => each?.[0]),
      true,
    );
  const numberHeading = (text) => h("th", { scope: "col", class: "number" }, text);
  const headings = [
    h("th", { scope: "col" }, "Stratum"),
    pair.map((model) => numberHeading(model.label)),
    changes && [
      h("th", { scope: "col", class: "verdict" }, `${pair[1].name} is`),
      numberHeading("Change"),
      plotHeading(),
      numberHeading("p"),
    ],
    numberHeading("Videos"),
  ];
  const line = (stratum, place) => {
    const [change, p, verdict] = changes?.[place] ?? [];
    const tone = ["better", "worse"].includes(verdict) ? verdict : "quiet";
    const side = (model, score) =>
      withTip(
        scoreCell(score?.slice(0, 2)),
        `${model.name}: ${stratum.name}`,
        scoreFacts(metric, stratum, score),
      );
    return [
      stratum.axis !== (contest.strata[place - 1]?.axis ?? "") &&
        groupRow(stratum.axis, nodes(headings).length),
      h(
        "tr",
        {},
        h("th", { scope: "row" }, breakable(stratum.name)),
        pair.map((model, index) => side(model, scores[index][place])),
        changes && [
          h("td", { class: `verdict unbroken ${tone}` }, verdict),
          scoreCell(change, true),
          plot(change, tone),
          h("td", { class: "number" }, p),
        ],
        h("td", { class: "number quiet" }, stratum.videos),
      ),
    ];
  };
  const looksLikeOption = pair.some((model) => model.name.startsWith("-"));
  const names = nodes([looksLikeOption && "--", pair.map((model) => model.argument)]).join(" ");
  const method = changes
    ? `The change is ${pair[1].name} less ${pair[0].name}, with its 95% interval, paired by video. ` +
      "The p-values have Holm's correction across the strata. The verdicts are those of:"
    : "This page holds no paired test of these two on this metric. To ask for one, run:";
  return [
    metricHeading(metric),
    grid("Comparison", headings, contest.strata.map(line)),
    notes([...pair.flatMap((model) => model.caveats), method]),
    h("pre", {}, `drivegaze compare --signature ${board.key} --metric ${metric.key} ${names}`),
  ];
}

function modelCard(model) {
  return h(
    "section",
    { class: "card" },
    h("h2", {}, model.label),
    model.summary && h("p", { class: "quiet" }, model.summary),
    facts(model.facts),
    h("pre", { class: "quiet" }, model.commands.join("\n")),
    h("a", { href: address({ view: "history", model: model.name }) }, "Its versions"),
  );
}

function historyView() {
  const { board } = chosen();
  const { histories } = board;
  const longest = histories.reduce((most, each) => (each.rows.length > most.rows.length ? each : most));
  const versions = histories.find((each) => each.model === state.get("model")) ?? longest;
  const options = histories.map(({ model, rows }) => [
    model,
    rows.length > 1 ? `${model} (${rows.length} versions)` : model,
  ]);
  return {
    controls: h(
      "div",
      { class: "fields" },
      benchmarkSelect(board),
      select("model", "Model", options, versions.model, (model) => update({ model })),
    ),
    content: [
      h("h2", {}, `Versions of ${versions.model}`),
      plainTable("Versions", versions, true),
      signatureOf(board),
    ],
  };
}

function reportedView() {
  const wanted = state.get("dataset") ?? chosen().board.footage;
  const papers = data.papers.find((each) => each.key === wanted) ?? data.papers[0];
  const options = data.papers.map((each) => [each.key, each.title]);
  return {
    controls: h(
      "div",
      { class: "fields" },
      select("dataset", "Dataset", options, papers.key, (dataset) => update({ dataset })),
    ),
    content: [
      h("p", { class: "warning" }, papers.caution),
      papers.tables.map((table) => [
        h("h2", {}, "Source: ", textOrLink(table.source)),
        plainTable(table.source.text, table),
      ]),
    ],
  };
}

/** A table just as it comes. `plotted` draws its first scores beside them. */
function plainTable(label, table, plotted = false) {
  const { columns, rows } = table;
  const drawn = plotted && rows.length > 1 ? columns.findIndex((column) => column.numeric) : -1;
  const plot = rangePlot(
    rows.map((row) => row.cells[drawn]),
    false,
  );
  const regressed = (cell) => typeof cell === "string" && cell.startsWith("REGRESSION");
  const heading = ({ group, label: text, numeric }, place) => {
    const opens = group && group !== columns[place - 1].group;
    const attributes = { scope: "col", class: classes({ number: numeric, unbroken: numeric, opens }) };
    return [h("th", attributes, opens && h("small", {}, group), text), place === drawn && plotHeading()];
  };
  const textCell = (text) =>
    h(
      "td",
      {
        class: classes({
          worse: regressed(text),
          prose: text?.includes(" "),
          unbroken: !text?.includes(" "),
        }),
      },
      text,
    );
  const line = ({ group, cells: [name, ...cells] }, number) => [
    group !== (rows[number - 1]?.group ?? "") && groupRow(group, columns.length),
    h(
      "tr",
      {},
      h("th", { scope: "row", class: "name" }, name),
      cells.map((cell, place) => [
        columns[place + 1].numeric ? scoreCell(cell, true) : textCell(cell),
        place + 1 === drawn && plot(cell, cells.some(regressed) ? "worse" : "better"),
      ]),
    ),
  ];
  return [grid(label, columns.map(heading), rows.map(line)), notes(table.notes)];
}
