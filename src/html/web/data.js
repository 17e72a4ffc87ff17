// This reads and formats the JSON from html/report_json.cpp. A row is an index into its columns.

const content = JSON.parse(document.getElementById("content").textContent);
const columnsOf = (kind) => content.columns.filter((column) => column.kind === kind);
const [ids] = columnsOf("id");
const [states] = columnsOf("state");
const rows = d3.range(ids.values.length);
const rowOfTrial = new Map(rows.map((row) => [ids.values[row], row]));
const stateOf = (row) => states.levels[states.values[row]];
const bestTrial = content.objectives.length === 1 ? content.best[0]?.trial : undefined;

const hasValues = (column) => column.values.some((value) => value !== null);
const varies = (column) => column.values.some((value) => value !== column.values[0]);
const objectives = columnsOf("objective").map((column, i) =>
  Object.assign(column, { goal: content.objectives[i].goal }),
);
// Plots are drawn against these columns. Without an objective, they are whatever was measured.
const outcomes = (
  objectives.length ? objectives : [...columnsOf("metric"), ...columnsOf("duration")]
).filter(hasValues);

// These are the parameters that vary, with the most important first.
const parameters = (() => {
  const shares = new Map(content.importance[0]?.shares);
  const shareOf = (column) => shares.get(column.name) ?? -1;
  return columnsOf("parameter")
    .filter(varies)
    .sort((a, b) => shareOf(b) - shareOf(a));
})();

const count = d3.format(",");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const shorten = (text, most) => {
  const letters = [...text];
  return letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
};

function formatNumber(number, digits = 6) {
  if (Number.isInteger(number) && Math.abs(number) < 1e9) return String(number);
  const size = Math.abs(number);
  const rounded = Number(number.toPrecision(digits));
  return size < 1e-3 || size >= 1e6 ? rounded.toExponential().replace("e+", "e") : String(rounded);
}

function formatDuration(seconds) {
  const whole = Math.round(seconds);
  const pair = (large, unit, small, next) => `${large}${unit}${small ? ` ${small}${next}` : ""}`;
  if (whole < 60) return `${Number(seconds.toPrecision(3))}s`;
  if (whole < 3600) return pair(Math.floor(whole / 60), "m", whole % 60, "s");
  if (whole < 86400) return pair(Math.floor(whole / 3600), "h", Math.floor(whole / 60) % 60, "m");
  return pair(Math.floor(whole / 86400), "d", Math.floor(whole / 3600) % 24, "h");
}

function cellText(column, row) {
  const value = column.values[row];
  if (value === null) return "";
  if (!column.levels && column.kind === "parameter" && Number.isSafeInteger(value))
    return String(value);
  return column.levels
    ? column.levels[value]
    : formatNumber(value, column.kind === "duration" ? 3 : 6);
}

function describeTrial(trial) {
  const row = rowOfTrial.get(trial);
  if (row === undefined) return `trial ${trial}`;
  const lines = [...objectives, ...parameters.slice(0, 12)]
    .filter((column) => column.values[row] !== null)
    .map((column) => `${shorten(column.name, 30)} = ${shorten(cellText(column, row), 40)}`);
  return [`trial ${trial}, ${stateOf(row)}`, ...lines].join("\n");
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

const isSample = rows.length < content.trials;
const thinningNote = (shown, available) =>
  isSample || shown < available
    ? `Thinned to ${count(shown)} of ${plural(content.trials, "trial")}: ` +
      (objectives.length ? "the best, and a random sample." : "a random sample.")
    : "";
