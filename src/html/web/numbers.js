// This formats numbers, durations and counts.

const count = d3.format(",");
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const shorten = (text, most) => {
  const letters = [...text];
  return letters.length > most ? letters.slice(0, most - 1).join("") + "…" : text;
};

const withExponent = (number, digits) =>
  number === 0 ? "0" : Number(number.toPrecision(digits)).toExponential().replace("e+", "e");
const withoutExponent = (number, digits) =>
  String(Number.isInteger(number) ? number : Number(number.toPrecision(digits)));

// Returns a function that writes all these numbers in one notation. That is the plain one, unless
// some number would then have more than `longest` zeros or digits before its point.
function notationFor(numbers, digits = 6, longest = 6) {
  const isPlain = (number) =>
    !number ||
    (Math.abs(number) >= 10 ** -Math.min(longest - 1, 6) &&
      Math.abs(number) < 10 ** (Number.isSafeInteger(number) && longest > 5 ? 16 : longest));
  const write = numbers.every(isPlain) ? withoutExponent : withExponent;
  return (number) => write(number, digits);
}

const formatNumber = (number, digits = 6) => notationFor([number], digits)(number);

// Returns a function that gives the ticks of an axis short labels which still differ.
function tickNotation(values) {
  for (let digits = 3; ; digits++) {
    const write = notationFor(values, digits, digits > 5 ? 8 : 5);
    const isExact = (value) => Math.abs(write(value) - value) <= Math.abs(value) / 1000;
    const differ = new Set(values.map(write)).size === new Set(values).size;
    if ((differ && values.every(isExact)) || digits === 15) return write;
  }
}

function formatDuration(seconds) {
  const whole = Math.round(seconds);
  const pair = (large, unit, small, next) => `${large}${unit}${small ? ` ${small}${next}` : ""}`;
  if (whole < 60) return `${Number(seconds.toPrecision(3))}s`;
  if (whole < 3600) return pair(Math.floor(whole / 60), "m", whole % 60, "s");
  if (whole < 86400) return pair(Math.floor(whole / 3600), "h", Math.floor(whole / 60) % 60, "m");
  return pair(Math.floor(whole / 86400), "d", Math.floor(whole / 3600) % 24, "h");
}
