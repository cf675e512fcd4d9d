// The views that show what they are given: a model's versions, the papers' numbers, and how to submit.

function historyView(board) {
  const { histories } = board;
  const longest = histories.reduce((most, each) => (each.steps.length > most.steps.length ? each : most));
  const { model, table, steps } = choose("model", "model", histories, (each) => each.model, longest);
  const options = histories.map((each) => [
    each.model,
    each.steps.length > 1 ? `${each.model} (${each.steps.length} versions)` : each.model,
  ]);
  const link = (step, text) =>
    h("a", { href: viewAddress("compare", { metric: step.metric, a: step.old, b: step.new }) }, text);
  const regressions = (step) => [
    h(
      "div",
      { class: "caption" },
      titled(`Regression in ${step.new}`, `against ${step.old}`),
      link(step, "Compare these versions"),
    ),
    plainTable(`Regression in ${step.new}`, step.regressions, { keys: 2 }),
  ];
  state.delete("metric");
  return {
    controls: fields(benchmarkSelect(), select("model", "Model", options)),
    content: [
      h("h2", {}, `Versions of ${model}`),
      plainTable("Versions", table, {
        plotted: true,
        under: (row) => steps[row] && link(steps[row], "compare"),
      }),
      steps
        .filter((step) => step?.regressions)
        .reverse()
        .map(regressions),
      signatureOf(board),
    ],
  };
}

function reportedView(board) {
  const usual = data.papers.find((each) => each.key === board.footage);
  const papers = choose("dataset", "dataset", data.papers, (each) => each.key, usual);
  // A paper's table is too wide for a screen, so each group of its columns stands alone.
  const part = ({ columns, rows }, group) => {
    const isKept = (_, place) => !place || (columns[place].numeric && columns[place].group === group);
    const kept = rows.map((row) => ({ ...row, cells: row.cells.filter(isKept) }));
    const table = {
      columns: columns.filter(isKept),
      rows: kept.filter((row) => row.cells.slice(1).some(Boolean)),
    };
    return [
      h("h3", {}, group || "overall"),
      plainTable(group || "overall", table, { under: () => "reported" }),
    ];
  };
  const groupsOf = ({ columns }) => [
    ...new Set(columns.filter((each) => each.numeric).map((each) => each.group)),
  ];
  return {
    name: `${papers.title}, as papers report it`,
    about: papers.caution,
    controls: fields(
      select(
        "dataset",
        "Dataset",
        data.papers.map((each) => [each.key, each.title]),
      ),
    ),
    content: papers.tables.map((table) => [
      h("h2", {}, "Source: ", textOrLink(table.source)),
      groupsOf(table).map((group) => part(table, group)),
    ]),
  };
}

function submitView(board) {
  const step = (title, text, ...commands) =>
    h("li", {}, h("h2", {}, title), h("p", {}, text), h("pre", { class: "command" }, commands.join("\n")));
  const submit = `drivegaze submit predictions ${board.arguments} --card card.toml`;
  return {
    name: "Submit a model",
    about: "Work in a clone of this repository. Its manual, docs/submitting.md, has the details.",
    controls: fields(benchmarkSelect()),
    content: h(
      "ol",
      { class: "steps card" },
      step(
        "Make the predictions",
        "Run your model and save what it predicts, or bring files of your own. Put them where others can download them." +
          (board.arguments.includes("--root") ? " ROOT is your copy of the dataset." : ""),
        `drivegaze run my.py:predict ${board.arguments} --save predictions --results trials`,
      ),
      step(
        "Fill in the card",
        "It names the authors, the training data, the inputs and the address of the predictions.",
        "drivegaze submit --template card.toml",
      ),
      step(
        "Submit",
        "This scores the files, stores the card and the record, and rebuilds this page. Then commit submissions/ and results/, and open a pull request.",
        submit,
        "drivegaze check",
      ),
    ),
  };
}

/** A table just as it comes. Its first `keys` cells name a row, with what `under` gives below them. */
function plainTable(label, { columns, rows, notes: lines = [] }, { keys = 1, plotted, under } = {}) {
  const drawn = plotted && rows.length > 1 ? columns.findIndex((column) => column.numeric) : -1;
  const plot = rangePlot(
    rows.map((row) => row.cells[drawn]),
    false,
  );
  const isNumber = (place) => columns[place].numeric || ["p", "Videos"].includes(columns[place].label);
  const headings = nodes([
    heading(columns[keys - 1].label),
    columns.map(
      (column, place) =>
        place >= keys && [
          heading(breakable(column.label), isNumber(place) && "number"),
          place === drawn && plotHeading(),
        ],
    ),
  ]);
  const isWorse = (cell) => typeof cell === "string" && toneOf(cell) === "worse";
  const textCell = (text, place) =>
    h(
      "td",
      {
        class: classes({
          worse: isWorse(text),
          prose: text?.length > 20,
          unbroken: true,
          number: isNumber(place),
        }),
      },
      text,
    );
  const line = ({ group, cells }, number) => [
    group !== (rows[number - 1]?.group ?? "") && groupRow(group, headings.length),
    h(
      "tr",
      {},
      rowHeading(
        h(
          "div",
          { class: "name" },
          breakable(cells[keys - 1]),
          h("small", {}, cells.slice(0, keys - 1), under?.(number)),
        ),
      ),
      cells.map(
        (cell, place) =>
          place >= keys && [
            columns[place].numeric ? scoreCell(cell, true) : textCell(cell, place),
            place === drawn && plot(cell, cells.some(isWorse) ? "worse" : "better"),
          ],
      ),
    ),
  ];
  return [grid(label, headings, rows.map(line)), lines.length > 0 && notes(lines)];
}
