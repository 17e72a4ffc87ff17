// This shows how the results depend on the parameters.

const commonStepNote = (outcome = { kind: "at_common_step" }) =>
  content.common_step !== null &&
  (outcome.kind === "at_common_step"
    ? "Trials that were stopped early have no result, so all are compared at a step that they share."
    : "Trials that were stopped early are left out.");

function drawImportance() {
  // The card is wide if no other card would be beside it.
  const wide = main.selectAll("section:not(.wide)").size() % 2 === 0;
  const draw = (body, { name, shares, fit, reliable, results, fewest }) => {
    if (!shares.length)
      return note(body, results < fewest ? `It takes ${fewest} results to say.` : "No parameter varies.");
    const shown = shares.slice(0, 12).map(([label, share]) => ({ label, share, kind: "share" }));
    const others = shares.slice(12);
    if (others.length)
      shown.push({
        label: `${others.length} others`,
        share: d3.sum(others, ([, share]) => share),
        kind: "share",
      });
    shown.push({
      label: "interactions and noise",
      share: Math.max(1 - d3.sum(shares, ([, share]) => share), 0),
      kind: "rest",
    });
    const [width, step] = [widthOf(body), Math.min(34, 270 / shown.length)];
    const svg = makeSvg(body, width, shown.length * step + 4, `Importance for ${name}`);
    const x = d3.scaleLinear([0, d3.max(shown, (bar) => bar.share)], [0, width - 200]);
    const bars = svg
      .selectAll("g")
      .data(shown)
      .join("g")
      .attr("transform", (_, i) => `translate(152,${(i + 0.5) * step})`);
    bars.append("title").text((bar) => bar.label);
    bars
      .append("rect")
      .attr("class", (bar) => bar.kind)
      .attr("y", -0.3 * step)
      .attr("height", 0.6 * step)
      .attr("rx", 2)
      .attr("width", (bar) => Math.max(x(bar.share), 1));
    bars
      .append("text")
      .classed("title", (bar) => bar.kind === "share")
      .attr("x", -8)
      .attr("y", 4)
      .attr("text-anchor", "end")
      .text((bar) => shorten(bar.label, bar.kind === "share" ? 19 : 22));
    bars
      .append("text")
      .attr("x", (bar) => x(bar.share) + 7)
      .attr("y", 4)
      .text((bar) => d3.format(".1%")(bar.share));
    const atStep = content.common_step === null ? "" : ` at step ${content.common_step}`;
    note(
      body,
      `The share of the variance in ${name}${atStep} that each explains alone, by fANOVA on ${plural(results, "trial")}.`,
      `Its model explains ${d3.format(".0%")(fit)} of results that it has not seen${reliable ? "" : ", so these shares are uncertain"}.`,
      commonStepNote(),
    );
  };
  const choices = content.importance.map((one, i) => ({ ...one, name: objectives[i].name }));
  if (outcomes.length && choices.length)
    card("importance", "Parameter importance", { wide, choices, draw });
}

// Returns a box for small plots, and the width of each.
function makePanels(body) {
  const width = widthOf(body);
  const across = Math.max(Math.floor((width + 8) / 273), 1);
  const box = body.append("div").attr("class", "panels").style("--across", across);
  return [box, (width - 8 * (across - 1)) / across];
}

function drawSlices() {
  const most = 24;
  const draw = (body, outcome) => {
    const { shown, thinning } = plottable([outcome], parameters.length > 8 ? 800 : 1500);
    const [panels, width] = makePanels(body);
    const points = parameters.slice(0, most).flatMap((column) => {
      const { svg, x, y } = plot(panels, {
        width,
        height: 210,
        xName: column.name,
        yName: outcome.name,
        makeX: (range) => columnAxis(column, range),
        makeY: (range) => columnAxis(outcome, range, shown),
      });
      const jitter = column.levels ? Math.min(x.place.step() / 4, 12) : 0;
      const present = shown.filter((row) => column.values[row] !== null);
      const shift = (row) => jitter * Math.sin(row * 12.9898);
      return scatter(svg, present, [column, x], [outcome, y], { shift });
    });
    legend(body, markLegend(points));
    note(
      body,
      commonStepNote(outcome),
      thinning,
      beyondNote(columnAxis(outcome, [0, 1], shown)),
      parameters.length > most && `These are ${most} of ${count(parameters.length)} parameters.`,
    );
  };
  if (comparables.length && parameters.length)
    card("slices", "Results by parameter", { wide: true, choices: comparables, draw });
}

// Returns the labels of a parameter's bins, and the bin of a row. A range is cut into equal parts.
function binsOf(column, shown, most) {
  const values = [...new Set(shown.map((row) => column.values[row]))].sort(d3.ascending);
  if (values.length <= (column.levels ? 24 : most + 4) || column.levels) {
    const write = column.levels ? (level) => column.levels[level] : tickNotation(values);
    const places = new Map(values.slice(0, 24).map((value, i) => [value, i]));
    return { labels: [...places.keys()].map(write), of: (row) => places.get(column.values[row]) };
  }
  const isLog = column.log && values[0] > 0;
  const scale = (isLog ? d3.scaleLog() : d3.scaleLinear()).domain(d3.extent(values)).range([0, most]);
  const edges = d3.range(most + 1).map(scale.invert);
  const distinct = (digits) => new Set(edges.map((edge) => edge.toPrecision(digits))).size > most;
  const digits = [2, 3, 4, 6].find(distinct) ?? 12;
  const write = notationFor(edges, digits, 5);
  return {
    labels: d3.range(most).map((i) => `${write(edges[i])} to ${write(edges[i + 1])}`),
    edges: edges.map(write),
    of: (row) => Math.min(Math.floor(scale(column.values[row])), most - 1),
  };
}

function drawHeat(body, across, up, outcome) {
  const isDrawn = (row) =>
    ["completed", "pruned"].includes(stateOf(row)) &&
    [across, up, outcome].every((column) => column.values[row] !== null);
  const shown = rows.filter(isDrawn);
  if (!shown.length) return note(body, "No trial has both of these parameters.");
  const most = Math.min(Math.max(Math.round(Math.sqrt(shown.length / 2)), 3), 8);
  const [xs, ys] = [across, up].map((column) => binsOf(column, shown, most));
  const groups = d3.nest().key((row) => [xs.of(row), ys.of(row)]);
  const cells = groups.entries(shown).flatMap(({ values: members }) => {
    const [i, j] = [xs.of(members[0]), ys.of(members[0])];
    const mean = d3.mean(members, (row) => outcome.values[row]);
    return i === undefined || j === undefined ? [] : [{ i, j, members, mean }];
  });
  const height = Math.min(Math.max(ys.labels.length * 34, 140), 420) + 62;
  const binAxis = (bins) => (range) => {
    const place = d3.scaleLinear([0, bins.labels.length], range);
    const room = range[0] < range[1] ? Math.max((place(1) - place(0)) / 7, 6) : 14;
    const all = bins.edges
      ? bins.edges.map((text, i) => [place(i), text])
      : bins.labels.map((text, i) => [place(i + 0.5), shorten(text, Math.floor(room))]);
    return { place, ticks: () => spaced(all, range) };
  };
  const { svg, x, y } = plot(body, {
    height,
    xName: across.name,
    yName: up.name,
    makeX: binAxis(xs),
    makeY: binAxis(ys),
  });
  // The colours go by rank, so that one diverged cell does not make all the others alike.
  const order = [...new Set(cells.map((cell) => cell.mean))].sort(d3.ascending);
  const merit = (cell) => {
    const share = order.length > 1 ? order.indexOf(cell.mean) / (order.length - 1) : 0.5;
    return outcome.goal === "max" ? share : 1 - share;
  };
  const [w, h] = [x.place(1) - x.place(0), y.place(0) - y.place(1)];
  const outline = ({ i, j }) => `M${x.place(i)},${y.place(j)}h${w}v${-h}h${-w}z`;
  const write = notationFor(order, 3, 5);
  const boxes = svg.selectAll("g.cell").data(cells).join("g").attr("class", "cell");
  boxes
    .append("path")
    .attr("d", outline)
    .attr("fill", (cell) => d3.interpolateBlues(0.08 + 0.87 * merit(cell)));
  boxes
    .filter((cell) => textWidth(write(cell.mean)) < w - 2 && h > 13)
    .append("text")
    .attr("x", ({ i }) => x.place(i + 0.5))
    .attr("y", ({ j }) => y.place(j + 0.5) + 4)
    .style("fill", (cell) => (merit(cell) > 0.55 ? "#fff" : "#1b2330"))
    .text((cell) => write(cell.mean));
  addPointer(svg, (...at) => {
    const [i, j] = [x, y].map((axis, side) => Math.floor(axis.place.invert(at[side])));
    const cell = cells.find((one) => one.i === i && one.j === j);
    if (!cell) return undefined;
    const [best] = [...cell.members].sort(compareRows(outcome));
    const lines = [
      `${across.name}: ${xs.labels[i]}`,
      `${up.name}: ${ys.labels[j]}`,
      `mean ${outcome.name} = ${formatNumber(cell.mean)}, of ${plural(cell.members.length, "trial")}`,
      `best: trial ${ids.values[best]}, with ${cellText(outcome, best)}`,
    ];
    return { trial: ids.values[best], tip: lines.join("\n") };
  });
  showPicked(svg, (trial) => {
    const cell = cells.find((one) => one.members.includes(rowOfTrial.get(trial)));
    return cell && outline(cell);
  });
  note(
    body,
    `Each cell has the mean ${outcome.name} of its trials, and darker is ${outcome.goal ? "better" : "lower"}.`,
    commonStepNote(outcome),
    [across, up].some((column) => column.levels?.length > 24) && "Only the first 24 values are shown.",
    isSample && thinningNote(rows.length, rows.length),
  );
}

function drawHeatMap() {
  if (!comparables.length || parameters.length < 2) return;
  const chosen = [0, 1];
  const draw = (body, outcome) => {
    const bar = body.append("p").attr("class", "choices");
    const map = body.append("div");
    const update = () => {
      drawHeat(map.text(""), ...chosen.map((i) => parameters[i]), outcome);
      markPicked();
    };
    ["Across", "Up"].forEach((words, side) => {
      const select = bar.append("label").text(`${words} `).append("select");
      const options = select.selectAll("option").data(parameters).join("option");
      options.text((column) => column.name);
      select.property("selectedIndex", chosen[side]).on("change", () => {
        chosen[side] = select.property("selectedIndex");
        update();
      });
    });
    update();
  };
  card("heat", "Two parameters together", { wide: true, choices: comparables, draw });
}
