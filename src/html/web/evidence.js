// This shows what the sweep has gained, how sure that is, and what it has cost.

const percent = d3.format(".0%");
const describeInterval = ({ low, high }) => `${formatNumber(low, 3)} to ${formatNumber(high, 3)}`;

// Each of these returns the three lines of a tile, or nothing.

function gainTile() {
  const confirmed = content.race?.entrants[0].confirmation.gain;
  const gain = bestTrial ? content.best[0].scores[0][2] : null;
  const title = "Gain over the baseline";
  if (confirmed)
    return [title, formatNumber(confirmed.mean, 3), `on fresh seeds; ${describeInterval(confirmed)}`];
  if (content.best[0]?.is_baseline && bestTrial) return [title, "none", "the baseline is the best"];
  return gain === null ? undefined : [title, formatNumber(gain, 3), "not confirmed on fresh seeds"];
}

function savingsTile() {
  if (!content.savings) return undefined;
  const { trials, steps_run: run, steps_in_full: full } = content.savings;
  const [some, all] = [run, full].map((steps) => count(Math.round(steps)));
  const words = `${some} steps, where ${plural(trials, "full training")} take ${all}`;
  return ["Saved by early stopping", percent(1 - run / full), words];
}

function gpuTile() {
  const [[memory, use], [duration]] = [columnsOf("gpu"), columnsOf("duration")];
  const sampled = use ? rows.filter((row) => use.values[row] !== null) : [];
  if (!sampled.length) return undefined;
  const weight = (row) => duration.values[row] || 1e-9;
  const mean = d3.sum(sampled, (row) => use.values[row] * weight(row)) / d3.sum(sampled, weight);
  return ["GPU use", percent(mean), `up to ${formatNumber(d3.max(memory.values), 3)} GiB a trial`];
}

function drawRace() {
  if (!content.race) return;
  const body = card("race", "On fresh seeds");
  const entrants = content.race.entrants.map(({ trials, is_baseline, confirmation }) => ({
    trial: trials[0],
    label: is_baseline ? "baseline" : `trial ${trials[0]}`,
    ...confirmation,
  }));
  const measured = entrants.filter((one) => one.objective);
  const [width, step, left] = [widthOf(body), 30, 84];
  const bottom = step * entrants.length;
  const [{ metric }] = content.objectives;
  const svg = makeSvg(body, width, bottom + 38, `${metric} on fresh seeds`);
  const ends = d3.extent(measured.flatMap(({ objective }) => [objective.low, objective.high]));
  const x = numberAxis(measured.length ? ends : [0, 1], false, [left + 10, width - 30]);
  const { label, rule } = axisPainter(svg.append("g").attr("class", "axis"));
  for (const [pixel, text] of x.ticks(Math.round(width / 100))) {
    rule(pixel, 0, pixel, bottom);
    label(text, pixel, bottom + 14, "middle");
  }
  label(shorten(metric, 40), (left + width) / 2, bottom + 32, "middle").attr("class", "title");
  const points = entrants.flatMap(({ trial, label: name, objective, trials, verdict }, i) => {
    const y = (i + 0.5) * step;
    label(name, left - 6, y + 4).attr("class", "title");
    if (!objective) {
      label("failed", left + 10, y + 4, "start");
      return [];
    }
    svg
      .append("path")
      .attr("class", "interval")
      .attr("d", `M${x.place(objective.low)},${y}H${x.place(objective.high)}`);
    const lines = () => [
      `mean ${metric} on ${plural(trials.length, "fresh seed")} = ${formatNumber(objective.mean)}`,
      `95% interval: ${describeInterval(objective)}`,
      ...(verdict === "misses" ? ["misses the requirement"] : []),
    ];
    const kind = verdict === "misses" ? "failed" : i === 0 ? "best" : "completed";
    return [{ trial, kind, x: x.place(objective.mean), y, lines }];
  });
  addMarks(svg, points);
  const sentence = (line) => `${line.trim().replace(/^./, (first) => first.toUpperCase())}.`;
  note(
    body,
    ...content.race.lines.map(sentence),
    "The bars are 95% intervals. These results are not in the other plots, or among all trials.",
  );
}

function drawGpus() {
  const [memory, use] = columnsOf("gpu");
  if (!memory || !hasValues(use)) return;
  const body = card("gpus", "GPU use");
  const { shown, thinning } = plottable([memory, use], 3000);
  const { svg, x, y } = plot(body, {
    xName: "peak memory, GiB",
    yName: "use of the device",
    makeX: (range) => numberAxis([0, d3.max(memory.values)], false, range),
    makeY: (range) => numberAxis([0, 1], false, range),
  });
  legend(body, markLegend(scatter(svg, shown, [memory, x], [use, y])));
  note(body, "Use is the share of time that the trial's device was busy, neighbours included.", thinning);
}
