// This plots results over time, over steps and against each other.

const kindOf = (row) => (ids.values[row] === bestTrial ? "best" : stateOf(row));
const markLegend = (points, best = "the best") =>
  Object.entries({
    completed: "completed",
    pruned: "pruned",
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

// Each side is a column and its axis. With repeats, the best is marked at its mean.
function scatter(svg, shown, [across, x], [up, y], { more = [], shift = () => 0 } = {}) {
  const points = shown.map((row) => {
    const meansOf = (column) => column.means ?? means[objectives.indexOf(column)];
    const isMean = (column) => kindOf(row) === "best" && meansOf(column)?.values[row] != null;
    const source = (column) => (isMean(column) ? meansOf(column) : column);
    const line = (column) =>
      `${isMean(column) ? "mean " : ""}${column.name} = ${cellText(source(column), row)}`;
    const mean = (column) =>
      meansOf(column)?.values[row] != null &&
      !isMean(column) &&
      `mean of its repeats = ${cellText(meansOf(column), row)}`;
    return {
      trial: ids.values[row],
      kind: kindOf(row),
      x: x.place(source(across).values[row]) + shift(row),
      y: y.place(source(up).values[row]),
      lines: () => [line(up), mean(up), across.kind !== "end" && line(across), mean(across)],
    };
  });
  addMarks(svg, [...points, ...more]);
  return [...points, ...more];
}

const curvePath = (x, y) =>
  d3
    .line()
    .defined(([, value]) => value !== null)
    .x(([step]) => x.place(step))
    .y(([, value]) => y.place(value));

function stepAxis(points, range) {
  const steps = [...new Set(points.map(([step]) => step))].sort(d3.ascending);
  return numberAxis(d3.extent(steps), false, range, steps.length <= 7 ? steps : undefined);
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
    const points = scatter(svg, shown, [ends, x], [outcome, y]);
    legend(body, [
      ...markLegend(points),
      ...(records.length ? [["curve best", "best trial so far"]] : []),
    ]);
    const hasPruned = points.some((point) => point.kind === "pruned");
    note(body, hasPruned && "A pruned trial is at its last report.", thinning, beyondNote(y));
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
    const goal = objectives.find((objective) => objective.name === metric)?.goal;
    const { svg, x, y } = plot(body, {
      xName: "step",
      yName: metric,
      makeX: (range) => stepAxis(all, range),
      makeY: (range) =>
        outcomeAxis(
          all.map(([, value]) => value),
          goal,
          range,
        ),
    });
    const path = curvePath(x, y);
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
          words: `${metric} at step ${step} = ${formatNumber(value)}`,
        }));
    drawMarks(
      svg,
      lines
        .filter((line) => line.state !== "completed" || line.points.length === 1)
        .flatMap((line) => pointsOf(line).slice(-1)),
    );
    const placed = drawn.map((line) => ({ trial: line.trial, points: pointsOf(line) }));
    addPointer(svg, (across, up) => {
      const line = lineAt(placed, across, up);
      if (!line) return undefined;
      const apart = (point) => Math.abs(point.x - across);
      const { words } = line.points[d3.scan(line.points, (a, b) => apart(a) - apart(b))];
      return { trial: line.trial, tip: describeTrial(line.trial, [words]) };
    });
    showPicked(svg, (trial) => {
      const own = metric === objectives[0]?.name ? content.panels[trial]?.curve : undefined;
      return path(lines.find((line) => line.trial === trial)?.points ?? own ?? []);
    });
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
      lines: () => [
        `${means.length ? "mean " : ""}${a.name} = ${formatNumber(first)}`,
        `${means.length ? "mean " : ""}${b.name} = ${formatNumber(second)}`,
      ],
    }));
    if (objectives.length === 2) {
      const line = d3
        .line()
        .curve(a.goal === "max" ? d3.curveStepBefore : d3.curveStepAfter)
        .x((mark) => mark.x)
        .y((mark) => mark.y);
      svg.append("path").attr("class", "curve best").attr("d", line(marks));
    }
    const points = scatter(svg, shown, [a, x], [b, y], { more: marks });
    legend(body, markLegend(points, "on the front"));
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
