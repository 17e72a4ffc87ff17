// This sets several sweeps side by side. Each has a colour, a dash and a shape of its own.

const sweepNames = report.rows?.[0].slice(1);
const sweepSymbol = (i) => d3.symbol(d3.symbols[[0, 3, 5, 1, 2, 4][i]], 30)();

function sweepLegend(body, sweeps, isLine) {
  const box = body.append("div").attr("class", "legend");
  for (const i of sweeps) {
    const item = box.append("span");
    const svg = item.append("svg").attr("viewBox", [-11, -7, 22, 14]);
    svg
      .append("path")
      .attr("class", `${isLine ? "curve" : "symbol"} sweep${i}`)
      .attr("d", isLine ? "M-11,0H11" : sweepSymbol(i));
    item.append("span").text(sweepNames[i]);
  }
}

function drawFacts() {
  const body = card("facts", "Side by side", { wide: true });
  if (report.verdict) body.append("p").attr("id", "verdict").text(report.verdict);
  const table = body.append("div").attr("class", "scroll").append("table");
  const [names, ...facts] = report.rows;
  table.append("thead").append("tr").selectAll("th").data(names).join("th").text(String);
  const lines = table.append("tbody").selectAll("tr").data(facts).join("tr");
  lines
    .selectAll("td")
    .data((row) => row)
    .join("td")
    .text((text) => shorten(text, 300));
  note(body, "Of their definitions, only what differs is listed.");
}

function drawRecords(alike, { metric, goal }) {
  const body = card("records", "Best so far, by the time that trials have used", { wide: true });
  const totalOf = ({ timeline }) => timeline.utilization * timeline.peak * timeline.length;
  const all = alike.flatMap((i) => report.sweeps[i].records.map(([, value]) => value));
  const { svg, x, y } = plot(body, {
    xName: "time of all trials",
    yName: metric,
    makeX: (range) => timeAxis(d3.max(alike, (i) => totalOf(report.sweeps[i])), range),
    makeY: (range) => outcomeAxis(all, goal, range),
  });
  for (const i of alike) {
    const { records } = report.sweeps[i];
    const last = [0, records.at(-1)[1], totalOf(report.sweeps[i])];
    const line = d3
      .line()
      .curve(d3.curveStepAfter)
      .x(([, , used]) => x.place(used))
      .y(([, value]) => y.place(value));
    svg.append("path").attr("class", `curve sweep${i}`).attr("d", line([...records, last]));
  }
  sweepLegend(body, alike, true);
  note(body, "These are single trials, whatever their repeats.", beyondNote(y));
}

// Returns the completed trials of a sweep that have the parameter.
function resultsBy(name, i) {
  const sweep = report.sweeps[i];
  const column = columnsOf("parameter", sweep).find((one) => one.name === name);
  const [[trials], [state], [result]] = ["id", "state", "objective"].map((kind) => columnsOf(kind, sweep));
  const isShown = (row) =>
    state.levels[state.values[row]] === "completed" &&
    result.values[row] !== null &&
    column.values[row] !== null;
  return (column ? d3.range(trials.values.length).filter(isShown) : []).map((row) => ({
    sweep: i,
    trial: trials.values[row],
    setting: column.levels ? column.levels[column.values[row]] : column.values[row],
    result: result.values[row],
    log: column.log,
  }));
}

function drawSharedSlices(alike, { metric, goal }) {
  const names = alike.flatMap((i) => columnsOf("parameter", report.sweeps[i]).map((one) => one.name));
  const shared = [...new Set(names)]
    .map((name) => [name, alike.flatMap((i) => resultsBy(name, i))])
    .filter(([, all]) => new Set(all.map((one) => one.setting)).size > 1)
    .slice(0, 24);
  if (!shared.length) return;
  const body = card("shared", "Results by parameter", { wide: true });
  const [panels, width] = makePanels(body);
  for (const [name, all] of shared) {
    const isText = all.some((one) => typeof one.setting === "string");
    const levels = isText ? [...new Set(all.map((one) => String(one.setting)))] : undefined;
    const values = all.map((one) => (levels ? levels.indexOf(String(one.setting)) : one.setting));
    const column = { kind: "parameter", levels, values, log: all.some((one) => one.log) };
    const results = all.map((one) => one.result);
    const { svg, x, y } = plot(panels, {
      width,
      height: 210,
      xName: name,
      yName: metric,
      makeX: (range) => columnAxis(column, range, d3.range(all.length)),
      makeY: (range) => outcomeAxis(results, goal, range),
    });
    const stride = Math.ceil(all.length / 1500);
    const shift = (one) => (levels ? 7 * (alike.indexOf(one.sweep) - (alike.length - 1) / 2) : 0);
    const points = all
      .map((one, row) => ({ ...one, x: x.place(values[row]) + shift(one), y: y.place(one.result) }))
      .filter((_, row) => Math.abs(Math.sin(row + 1) * 1e4) % stride < 1);
    svg
      .selectAll("path.symbol")
      .data(points)
      .join("path")
      .attr("class", (one) => `symbol sweep${one.sweep}`)
      .attr("transform", (one) => `translate(${one.x.toFixed(1)},${one.y.toFixed(1)})`)
      .attr("d", (one) => sweepSymbol(one.sweep))
      .on("mouseleave", hideTip)
      .on("mousemove", ({ sweep, trial, setting, result }) =>
        showTip(`${sweepNames[sweep]}, trial ${trial}\n${metric} = ${formatNumber(result)}\n${name} = ${setting}`),
      )
      .on("click", ({ sweep, trial }) => showPage(sweep, trial));
  }
  sweepLegend(body, alike, false);
  note(body, "Only completed trials are drawn, and no more than about 1,500 of them.");
}

function drawComparison() {
  drawTitle("Comparison");
  drawFacts();
  const objectiveOf = (i) => JSON.stringify(report.sweeps[i].objectives[0]);
  const measured = d3.range(report.sweeps.length).filter((i) => report.sweeps[i].records.length);
  const alike = measured.filter((i) => objectiveOf(i) === objectiveOf(measured[0]));
  if (alike.length < 2) return;
  const [objective] = report.sweeps[alike[0]].objectives;
  drawRecords(alike, objective);
  drawSharedSlices(alike, objective);
}
