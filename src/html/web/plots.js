// This plots results over time, over steps, against parameters and against each other.

const kindOf = (row) => (ids.values[row] === bestTrial ? "best" : stateOf(row));
const markLegend = (points, best = "the best") =>
  Object.entries({
    completed: "completed",
    pruned: "pruned, at its last report",
    failed: "failed",
    best,
  })
    .filter(([kind]) => points.some((point) => point.kind === kind))
    .map(([kind, words]) => [`mark ${kind}`, words]);

// Returns up to `most` of the finished trials that have a value in all these columns.
function plottable(columns, most) {
  const all = rows.filter(
    (row) => kindOf(row) in shapes && columns.every((column) => column.values[row] !== null),
  );
  const shown = thinned(all, most);
  return { shown, thinning: thinningNote(shown.length, all.length) };
}

function scatter(svg, shown, placeX, placeY, more = []) {
  const points = shown.map((row) => ({
    trial: ids.values[row],
    kind: kindOf(row),
    x: placeX(row),
    y: placeY(row),
  }));
  points.push(...more);
  drawMarks(svg, points);
  addTooltips(svg, points);
  return points;
}

function drawProgress() {
  const [ends] = columnsOf("end");
  const draw = (body, outcome) => {
    const { shown, thinning } = plottable([outcome, ends], 3000);
    const { svg, x, y } = plot(body, {
      xName: "running time",
      yName: outcome.name,
      makeX: (range) => timeAxis(content.timeline.length, range),
      makeY: (range) => columnAxis(outcome, range, shown),
    });
    const records = outcome === objectives[0] ? content.records : [];
    if (records.length) {
      const line = d3
        .line()
        .curve(d3.curveStepAfter)
        .x(([time]) => x.place(time))
        .y(([, value]) => y.place(value));
      const last = [content.timeline.length, records[records.length - 1][1]];
      svg
        .append("path")
        .attr("class", "curve best")
        .attr("d", line([...records, last]));
    }
    const points = scatter(
      svg,
      shown,
      (row) => x.place(ends.values[row]),
      (row) => y.place(outcome.values[row]),
    );
    legend(body, [
      ...markLegend(points),
      ...(records.length ? [["curve best", "best trial so far"]] : []),
    ]);
    note(body, thinning, beyondNote(y));
  };
  if (outcomes.length) card("progress", "Results over time", { choices: outcomes, draw });
}

function drawCurves() {
  const kinds = {
    pruned: "pruned, where it ends in ○",
    completed: "completed",
    failed: "failed",
    open: "not finished",
    best: "the best",
  };
  const draw = (body, { metric, lines, read, thinned: hasGaps }) => {
    const all = lines.flatMap((line) => line.points);
    const [first, last] = d3.extent(all, ([step]) => step);
    const goal = objectives.find((objective) => objective.name === metric)?.goal;
    const { svg, x, y } = plot(body, {
      xName: "step",
      yName: metric,
      makeX: (range) =>
        numberAxis(
          [first, last],
          false,
          range,
          last - first <= 6
            ? [...new Set(all.map(([step]) => step))].sort(d3.ascending)
            : undefined,
        ),
      makeY: (range) =>
        outcomeAxis(
          all.map(([, value]) => value),
          goal,
          range,
        ),
    });
    const path = d3
      .line()
      .defined(([, value]) => value !== null)
      .x(([step]) => x.place(step))
      .y(([, value]) => y.place(value));
    const kindOfLine = ({ trial, state }) =>
      trial === bestTrial ? "best" : state in kinds ? state : "open";
    const drawn = Object.keys(kinds).flatMap((kind) =>
      lines.filter((line) => kindOfLine(line) === kind),
    );
    svg
      .append("g")
      .selectAll("path")
      .data(drawn)
      .join("path")
      .attr("class", (line) => `curve ${kindOfLine(line)}`)
      .attr("d", (line) => path(line.points));
    const pointsOf = (line) =>
      line.points
        .filter(path.defined())
        .map(([step, value]) => ({
          trial: line.trial,
          kind: line.state,
          x: x.place(step),
          y: y.place(value),
        }));
    drawMarks(
      svg,
      lines
        .filter((line) => line.state !== "completed" || line.points.length === 1)
        .flatMap((line) => pointsOf(line).slice(-1)),
    );
    addTooltips(svg, lines.flatMap(pointsOf));
    legend(
      body,
      [...new Set(drawn.map(kindOfLine))].map((kind) => [`curve ${kind}`, kinds[kind]]),
    );
    note(
      body,
      read < content.trials && thinningNote(read, content.trials),
      hasGaps && "Long curves are thinned to about 100 points.",
      beyondNote(y),
    );
  };
  const choices = content.curves.map((curves) => ({ ...curves, name: curves.metric }));
  if (choices.length) card("curves", "Learning curves", { choices, draw });
}

function drawFront() {
  const draw = (body, { first, second }) => {
    const [a, b] = [objectives[first], objectives[second]];
    const { shown, thinning } = plottable([a, b], 3000);
    const front = content.front.points
      .map(([trial, ...values]) => [values[first], values[second], trial])
      .sort((p, q) => p[0] - q[0]);
    const axisOf = (column, i) => (range) => {
      const usual = columnAxis(column, range, shown);
      const ends = d3.extent([...usual.place.domain(), ...front.map((point) => point[i])]);
      const isBeyond = (row) => column.values[row] < ends[0] || column.values[row] > ends[1];
      const axis = numberAxis(ends, usual.log && ends[0] > 0, range);
      return { ...axis, beyond: shown.filter(isBeyond).length };
    };
    const better = (column) =>
      `${shorten(column.name, 36)}, ${column.goal === "max" ? "higher" : "lower"} is better`;
    const { svg, x, y } = plot(body, {
      xName: better(a),
      yName: better(b),
      makeX: axisOf(a, 0),
      makeY: axisOf(b, 1),
    });
    const marks = front.map(([first, second, trial]) => ({
      trial,
      kind: "best",
      x: x.place(first),
      y: y.place(second),
    }));
    if (objectives.length === 2) {
      const line = d3
        .line()
        .curve(a.goal === "max" ? d3.curveStepBefore : d3.curveStepAfter)
        .x((mark) => mark.x)
        .y((mark) => mark.y);
      svg.append("path").attr("class", "curve best").attr("d", line(marks));
    }
    legend(
      body,
      markLegend(
        scatter(
          svg,
          shown,
          (row) => x.place(a.values[row]),
          (row) => y.place(b.values[row]),
          marks,
        ),
        "on the front",
      ),
    );
    note(
      body,
      thinning,
      beyondNote({ beyond: x.beyond + y.beyond }),
      front.length < content.front.of &&
        `The front is thinned to ${count(front.length)} of ${count(content.front.of)}.`,
    );
  };
  const choices = d3
    .cross(d3.range(objectives.length), d3.range(objectives.length))
    .filter(([first, second]) => first < second)
    .map(([first, second]) => ({
      first,
      second,
      name: `${objectives[first].name} and ${objectives[second].name}`,
    }));
  if (content.front?.of) card("front", "Pareto front", { choices, draw });
}

function drawImportance() {
  // The card is wide if no other card would be beside it.
  const wide = main.selectAll("section:not(.wide)").size() % 2 === 0;
  const width = wide && innerWidth > 800 ? 1130 : 550;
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
    const step = Math.min(34, 270 / shown.length);
    const svg = makeSvg(body, width, shown.length * step + 4, `Importance for ${name}`);
    const x = d3.scaleLinear([0, d3.max(shown, (bar) => bar.share)], [0, width - 220]);
    const bars = svg
      .selectAll("g")
      .data(shown)
      .join("g")
      .attr("transform", (_, i) => `translate(170,${(i + 0.5) * step})`);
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
      .text((bar) => shorten(bar.label, 22));
    bars
      .append("text")
      .attr("x", (bar) => x(bar.share) + 7)
      .attr("y", 4)
      .text((bar) => d3.format(".1%")(bar.share));
    note(
      body,
      `The share of the variance in ${name} that each explains alone, by fANOVA on ${plural(results, "trial")}.`,
      `Its model explains ${d3.format(".0%")(fit)} of results that it has not seen${reliable ? "" : ", so these shares are uncertain"}.`,
    );
  };
  const choices = content.importance.map((one, i) => ({ ...one, name: objectives[i].name }));
  if (outcomes.length && choices.length)
    card("importance", "Parameter importance", { wide, choices, draw });
}

function drawSlices() {
  const most = 24;
  const draw = (body, outcome) => {
    const { shown, thinning } = plottable([outcome], parameters.length > 8 ? 800 : 1500);
    const panels = body.append("div").attr("class", "panels");
    const points = parameters.slice(0, most).flatMap((column) => {
      const { svg, x, y } = plot(panels, {
        width: 275,
        height: 210,
        xName: column.name,
        yName: outcome.name,
        makeX: (range) => columnAxis(column, range),
        makeY: (range) => columnAxis(outcome, range, shown),
      });
      const jitter = column.levels ? Math.min(x.place.step() / 4, 12) : 0;
      const present = shown.filter((row) => column.values[row] !== null);
      return scatter(
        svg,
        present,
        (row) => x.place(column.values[row]) + jitter * Math.sin(row * 12.9898),
        (row) => y.place(outcome.values[row]),
      );
    });
    legend(body, markLegend(points));
    note(
      body,
      thinning,
      beyondNote(columnAxis(outcome, [0, 1], shown)),
      parameters.length > most && `These are ${most} of ${count(parameters.length)} parameters.`,
    );
  };
  if (outcomes.length && parameters.length)
    card("slices", "Results by parameter", { wide: true, choices: outcomes, draw });
}
