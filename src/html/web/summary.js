// This draws the text and tables: the header, the advice, the best configurations and failures.

function drawHeader() {
  document.title = `${content.name} - winnow report`;
  const header = main.append("header");
  const bar = header.append("div").attr("class", "bar");
  bar.append("h1").text(content.name);
  const root = document.documentElement;
  root.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
  bar
    .append("button")
    .attr("id", "theme")
    .text("Light / dark")
    .on("click", () => root.classList.toggle("dark"));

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

function addCommand(cell, command) {
  const text = cell.append("pre").text(command);
  const button = cell.append("button").text("Copy");
  button.on("click", () => {
    getSelection().selectAllChildren(text.node());
    if (document.execCommand("copy")) button.text("Copied");
  });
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
  const titles = [
    "trial",
    ...content.objectives.map((objective) => objective.metric),
    ...names,
    "",
  ];
  table.append("thead").append("tr").selectAll("th").data(titles).join("th").text(String);
  const tbody = table.append("tbody");
  content.best.forEach((entry, i) => {
    const row = tbody.append("tr");
    row.append("td").text(entry.trial);
    for (const [mean, deviation] of entry.scores) {
      row
        .append("td")
        .attr("class", "objective")
        .text(formatNumber(mean) + (deviation === null ? "" : ` ± ${formatNumber(deviation, 2)}`));
    }
    for (const name of names) {
      const text = values[i].get(name) ?? "";
      row
        .append("td")
        .attr("title", text)
        .text(/^-?\d+\.\d{7,}(e[-+]?\d+)?$/.test(text) ? formatNumber(Number(text)) : text);
    }
    const more = tbody.append("tr").attr("hidden", true);
    const cell = more.append("td").attr("class", "command").attr("colspan", titles.length);
    if (entry.code) cell.append("p").text(`Code version ${entry.code}`);
    addCommand(cell, entry.command);
    const toggle = row.append("td").append("button").attr("aria-expanded", false).text("Command");
    toggle.on("click", () => toggle.attr("aria-expanded", !more.node().toggleAttribute("hidden")));
  });
  const constants = all
    .filter((name) => fixed.has(name))
    .map((name) => `${name} = ${shorten(values[0].get(name) ?? "", 80)}`);
  note(
    body,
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
    note(
      box,
      `Trial ${group.trials.join(", ")}${more}.`,
      group.output && `The last output of trial ${group.trials[0]}:`,
    );
    if (group.output) box.append("pre").text(group.output);
  });
  const others = read - d3.sum(groups, (group) => group.count);
  note(
    body,
    others && `${plural(others, "more trial")} failed for rarer causes.`,
    read < of && `Thinned to a random ${count(read)} of ${count(of)} failed trials.`,
  );
}
