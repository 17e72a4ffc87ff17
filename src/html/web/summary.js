// This draws the text and tables: the header, the advice, the best configurations and failures.

function drawTitle(name) {
  document.title = `${name} - winnow report`;
  const header = main.append("header");
  const bar = header.append("div").attr("class", "bar");
  bar.append("h1").text(name);
  bar
    .append("button")
    .attr("id", "theme")
    .text("Light / dark")
    .on("click", () => document.documentElement.classList.toggle("dark"));
  return header;
}

function drawHeader() {
  const header = drawTitle(content.name);
  const { counts, timeline } = content;
  const left = counts.queued + (content.unstarted ?? 0);
  const status = content.alive
    ? "Still running"
    : left
      ? `Not running, with ${plural(left, "trial")} not done`
      : "Not running";
  const written = new Date(content.written_at * 1000).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  header.append("p").attr("class", "lead").text(`${status}, as of ${written}.`);

  const tiles = header.append("div").attr("class", "tiles");
  const tile = (above, figure, below) => {
    const box = tiles.append("div").attr("class", "tile");
    box.append("span").text(above);
    box.append("b").text(figure);
    box.append("span").text(below);
  };
  if (bestTrial) {
    const [{ metric, goal }] = content.objectives;
    const mean = content.repeats > 1 ? `, mean of ${content.repeats} repeats` : "";
    tile(
      `${goal === "max" ? "Highest" : "Lowest"} ${metric}`,
      formatNumber(content.best[0].scores[0][0]),
      `trial ${bestTrial}${mean}`,
    );
  } else if (content.front?.of) {
    tile("Pareto set", count(content.front.of), "none better in every objective");
  }
  for (const words of [gainTile(), savingsTile(), gpuTile()]) if (words) tile(...words);
  const parts = ["completed", "pruned", "failed", "running", "queued", "cancelled", "discarded"]
    .filter((state) => counts[state])
    .map((state) => `${count(counts[state])} ${state}`);
  tile("Trials", count(content.trials), parts.join(", ") || "none has started");
  if (timeline.length > 0) {
    tile(
      "Running time",
      formatDuration(timeline.length),
      `in ${plural(timeline.starts.length, "run")}`,
    );
    tile(
      "Utilization",
      d3.format(".0%")(timeline.utilization),
      `of ${plural(timeline.peak, "slot")}`,
    );
  }
}

function drawAdvice() {
  if (!content.advice.length) return;
  card("advice", "What the results suggest", { wide: true })
    .append("ul")
    .selectAll("li")
    .data(content.advice)
    .join("li")
    .text(String);
}

function drawBest() {
  const body = card("best", content.front ? "Best trade-offs" : "Best configurations", {
    wide: true,
  });
  if (!content.best.length) {
    const why = content.objectives.length
      ? "No configuration has completed yet."
      : "This sweep has no objective, so nothing is ranked.";
    return note(body, content.trials ? why : "No trial has started yet.");
  }
  const values = content.best.map((entry) => new Map(entry.params));
  const all = [...new Set(values.flatMap((one) => [...one.keys()]))];
  const fixed = new Set(
    columnsOf("parameter")
      .filter((column) => rows.length > 1 && !varies(column))
      .map((column) => column.name),
  );
  const names = all.filter((name) => !fixed.has(name));
  const table = body.append("div").attr("class", "scroll").append("table");
  const hasGains = content.best.some((entry) => entry.scores[0][2] !== null);
  const isNumber = (text) => /^-?\d+(\.\d+)?(e[-+]?\d+)?$/.test(text);
  const scoreColumn = (name, place, i) => {
    const write = notationFor(content.best.map((entry) => entry.scores[i][place]));
    return [
      name,
      ({ scores: { [i]: score } }) =>
        (score[place] === null ? "" : write(score[place])) +
        (place === 0 && score[1] !== null ? ` ± ${formatNumber(score[1], 2)}` : ""),
    ];
  };
  const parameterColumn = (name) => {
    const texts = values.map((one) => one.get(name) ?? "");
    const write = notationFor(texts.filter(isNumber).map(Number));
    const isRounded = (text) => isNumber(text) && Math.abs(text) < 2 ** 53;
    return [name, (_, i) => (isRounded(texts[i]) ? write(Number(texts[i])) : texts[i])];
  };
  const raceColumns = () => {
    const raceOf = (entry) =>
      content.race.entrants.find(({ trials }) => trials[0] === entry.trial)?.confirmation;
    const meanOf = (entry) => raceOf(entry)?.objective?.mean ?? null;
    const write = notationFor(content.best.map(meanOf));
    return [
      ["on fresh seeds", (entry) => (meanOf(entry) === null ? "" : write(meanOf(entry)))],
      ["verdict", (entry) => raceOf(entry)?.verdict ?? ""],
    ];
  };
  const scores = content.objectives.map(({ metric }, i) => scoreColumn(metric, 0, i));
  const columns = [
    ["trial", (entry) => entry.trial + (entry.is_baseline ? " (baseline)" : "")],
    ...scores,
    ...(hasGains ? [scoreColumn("gain", 2, 0)] : []),
    ...(content.race ? raceColumns() : []),
    ...names.map(parameterColumn),
  ];
  const heads = table.append("thead").append("tr").selectAll("th").data(columns);
  heads.join("th").text(([name]) => name);
  const lines = table.append("tbody").selectAll("tr").data(content.best).join("tr");
  pickable(lines, (entry) => entry.trial);
  lines
    .selectAll("td")
    .data((entry, i) => columns.map((column) => [column, column[1](entry, i)]))
    .join("td")
    .classed("objective", ([column]) => scores.includes(column))
    .attr("title", ([, text]) => text)
    .text(([, text]) => text);
  const constants = all
    .filter((name) => fixed.has(name))
    .map((name) => `${name} = ${shorten(values[0].get(name) ?? "", 80)}`);
  note(
    body,
    "Click a row, or a point or a line in any plot, for that trial's curve, folder and command.",
    content.front?.of > content.best.length &&
      `These are spread along the ${count(content.front.of)} on the front.`,
    constants.length && `In every trial, ${constants.join(", ")}.`,
  );
}

function drawFailures() {
  const { groups, read, of } = content.failures;
  if (!of) return;
  const body = card("failures", "Failures by cause");
  groups.forEach((group, i) => {
    const box = body.append("details").property("open", i === 0);
    const summary = box.append("summary");
    summary.append("b").text(plural(group.count, "trial"));
    summary
      .append("span")
      .text([group.detail || group.reason, group.message].filter(Boolean).join(": "));
    const more = group.count > group.trials.length ? " and others" : "";
    const line = box.append("p").attr("class", "note").text("Trial ");
    const links = line.selectAll("button").data(group.trials).join("button");
    links.attr("class", "link").text(String).on("click", (trial) => pick(trial));
    const output = group.output ? ` The last output of trial ${group.trials[0]}:` : "";
    line.append("span").text(`${more}.${output}`);
    if (group.output) box.append("pre").text(group.output);
  });
  const others = read - d3.sum(groups, (group) => group.count);
  note(
    body,
    others && `${plural(others, "more trial")} failed for rarer causes.`,
    read < of && `Thinned to a random ${count(read)} of ${count(of)} failed trials.`,
  );
}
