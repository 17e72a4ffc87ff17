// One trial can be picked. It is then marked in every plot and table, and its panel opens.

let picked;
const panel = d3.select("body").append("aside").attr("id", "picked").attr("hidden", true);
d3.select("body").on("keydown", () => d3.event.key === "Escape" && pick());

// `outlineOf` returns the path that marks a trial in this plot, if it is there.
function showPicked(svg, outlineOf) {
  svg.append("path").attr("class", "picked").datum({ outlineOf });
}

// Lets a click or the keyboard pick the trial of each of these rows of a table.
function pickable(tableRows, trialOf) {
  tableRows
    .attr("data-trial", trialOf)
    .attr("tabindex", 0)
    .on("click", (datum) => pick(trialOf(datum)))
    .on("keydown", (datum) => d3.event.key === "Enter" && pick(trialOf(datum)));
}

function markPicked() {
  main.selectAll("path.picked").attr("d", (mark) => (picked && mark.outlineOf(picked)) || null);
  main.selectAll("tr[data-trial]").attr("aria-selected", function () {
    return Number(this.dataset.trial) === picked;
  });
}

function pick(trial) {
  picked = trial;
  markPicked();
  panel.text("").attr("hidden", trial ? null : true);
  if (trial) drawPanel(trial);
  d3.select("body").style("padding-bottom", trial && `${panel.node().offsetHeight + 20}px`);
}

function addCopyable(parent, title, words) {
  const bar = parent.append("div").attr("class", "bar");
  bar.append("h3").text(title);
  const text = parent.append("pre").text(words);
  const button = bar.append("button").text("Copy");
  button.on("click", () => {
    getSelection().selectAllChildren(text.node());
    if (!document.execCommand("copy")) return;
    button.text("Copied");
    setTimeout(() => button.text("Copy"), 1500);
  });
  return text;
}

function drawOwnCurve(parent, curve) {
  const points = curve.filter(([, value]) => value !== null);
  if (points.length < 2) return parent.remove();
  const [{ name, goal }] = objectives;
  const { svg, x, y } = plot(parent, {
    height: 190,
    xName: "step",
    yName: name,
    makeX: (range) => stepAxis(points, range),
    makeY: (range) =>
      outcomeAxis(
        points.map(([, value]) => value),
        goal,
        range,
      ),
  });
  svg.append("path").attr("class", "curve best").attr("d", curvePath(x, y)(curve));
}

function drawPanel(trial) {
  const row = rowOfTrial.get(trial);
  const facts = content.panels[trial];
  const bar = panel.append("div").attr("class", "bar");
  bar.append("h2").text(`Trial ${trial}${row === undefined ? "" : `, ${stateOf(row)}`}`);
  bar.append("button").text("Close").on("click", () => pick());
  const why = [facts?.reason, facts?.detail].filter(Boolean).join(": ");
  if (why) panel.append("p").attr("class", "why").text(why);

  const parts = panel.append("div").attr("class", "parts");
  const [values, curve, places] = [0, 1, 2].map(() => parts.append("div"));
  const list = values.append("dl");
  const entry = (name, text) => {
    if (!text) return;
    list.append("dt").text(name);
    list.append("dd").text(text);
  };
  const kinds = ["objective", "mean", "parameter", "metric", "duration", "gpu"];
  for (const column of row === undefined ? [] : kinds.flatMap((kind) => columnsOf(kind)))
    entry(column.kind === "mean" ? `mean ${column.name}` : column.name, cellText(column, row));
  entry("attempts", facts?.attempts > 1 && facts.attempts);
  entry("node", facts?.node !== "local" && facts?.node);
  entry("code version", facts?.code);

  addCopyable(places, "Folder", `${content.directory}/trials/${trial}`).attr("id", "folder");
  const quoted = `'${content.directory.replaceAll("'", "'\\''")}'`;
  const [title, command] = facts?.command
    ? ["Command that reproduces it", facts.command]
    : ["For more, run", `winnow show ${quoted} -t ${trial}`];
  addCopyable(places, title, command).attr("id", "command");
  drawOwnCurve(curve, facts?.curve ?? []);
}
