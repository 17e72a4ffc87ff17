// This reads the JSON from html/report_json.cpp. A row is an index into a sweep's columns.

const report = JSON.parse(document.getElementById("content").textContent);

// `useSweep` sets these for the sweep that is shown.
let content, ids, states, rows, rowOfTrial, bestTrial, objectives, means, isSample;
// Plots are drawn against these columns. Without an objective, they are whatever was measured.
let outcomes;
// These are the outcomes as they compare between trials, some of which may have been stopped early.
let comparables;
// These are the parameters that vary, with the most important first.
let parameters;

const columnsOf = (kind, sweep = content) => sweep.columns.filter((one) => one.kind === kind);
const stateOf = (row) => states.levels[states.values[row]];
const hasValues = (column) => column.values.some((value) => value !== null);
const varies = (column) => column.values.some((value) => value !== column.values[0]);

function useSweep(sweep) {
  content = sweep;
  [[ids], [states]] = [columnsOf("id"), columnsOf("state")];
  rows = d3.range(ids.values.length);
  rowOfTrial = new Map(rows.map((row) => [ids.values[row], row]));
  isSample = rows.length < content.trials;
  bestTrial = content.objectives.length === 1 ? content.best[0]?.trial : undefined;
  const withGoal = (column, i) => Object.assign(column, { goal: content.objectives[i].goal });
  objectives = columnsOf("objective").map(withGoal);
  means = columnsOf("mean");
  outcomes = (
    objectives.length ? objectives : [...columnsOf("metric"), ...columnsOf("duration")]
  ).filter(hasValues);

  const early = columnsOf("at_common_step").map(withGoal);
  const isPruned = (row) => stateOf(row) === "pruned";
  comparables = [
    ...early.map((column) => ({ ...column, name: `${column.name} at step ${content.common_step}` })),
    ...outcomes.map((column) => ({
      ...column,
      name: column.name + (early.length ? " at the end" : ""),
      means: means[objectives.indexOf(column)],
      values: column.values.map((value, row) => (isPruned(row) ? null : value)),
    })),
  ].filter(hasValues);

  const shares = new Map(content.importance[0]?.shares);
  const shareOf = (column) => shares.get(column.name) ?? -1;
  parameters = columnsOf("parameter")
    .filter(varies)
    .sort((a, b) => shareOf(b) - shareOf(a));
}

function cellText(column, row) {
  const value = column.values[row];
  if (value === null) return "";
  if (column.levels) return column.levels[value];
  column.write ??= notationFor(column.values, ["duration", "gpu"].includes(column.kind) ? 3 : 6);
  return column.write(value);
}

// `first` has the lines that say what is under the pointer. They replace the trial's results.
function describeTrial(trial, first) {
  const row = rowOfTrial.get(trial);
  if (row === undefined) return [`trial ${trial}`, ...(first ?? [])].join("\n");
  const line = (column, name = column.name) =>
    column.values[row] !== null && `${shorten(name, 50)} = ${shorten(cellText(column, row), 40)}`;
  const results = [
    ...objectives.map((column) => line(column)),
    ...means.map((column) => line(column, `mean ${column.name} of its repeats`)),
  ];
  const settings = parameters.slice(0, 12).map((column) => line(column));
  const lines = [`trial ${trial}, ${stateOf(row)}`, ...(first ?? results), ...settings];
  return [...new Set(lines)].filter(Boolean).join("\n");
}

// Lower is better, and a trial that did not complete is worse than any that did.
function compareRows(column) {
  const tier = (row) => (column.values[row] === null ? 2 : stateOf(row) === "completed" ? 0 : 1);
  const sign = column.goal === "max" ? -1 : 1;
  return (a, b) => tier(a) - tier(b) || sign * (column.values[a] - column.values[b]) || a - b;
}

// Keeps the best twentieth, and picks others by a fixed hash that no grid's period matches.
function thinned(all, most) {
  if (all.length <= most) return all;
  const ranked = objectives.length ? [...all].sort(compareRows(objectives[0])) : all;
  const kept = objectives.length ? Math.floor(most / 20) : 0;
  const scatter = (row) => Math.abs(Math.sin(row + 1) * 1e4) % 1;
  const others = ranked
    .slice(kept)
    .map((row) => [scatter(row), row])
    .sort((a, b) => a[0] - b[0]);
  return [...ranked.slice(0, kept), ...others.slice(0, most - kept).map((pair) => pair[1])];
}

const thinningNote = (shown, available) =>
  isSample || shown < available
    ? `Thinned to ${count(shown)} of ${plural(content.trials, "trial")}: ` +
      (objectives.length ? "the best, and a random sample." : "a random sample.")
    : "";
