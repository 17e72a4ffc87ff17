// The plots share these cards, scales, axes, marks and the tooltip. Text is never set as HTML.

const main = d3.select("main");
const tip = d3.select("body").append("div").attr("id", "tip").attr("hidden", true);

function showTip(text) {
  tip.text(text).attr("hidden", null);
  const { width, height } = tip.node().getBoundingClientRect();
  const { clientX, clientY } = d3.event;
  const left = clientX + 14 + width > innerWidth ? clientX - 14 - width : clientX + 14;
  tip.style("left", `${Math.max(left, 0)}px`);
  tip.style("top", `${Math.min(clientY + 10, innerHeight - height - 4)}px`);
}
const hideTip = () => tip.attr("hidden", true);

// Returns the card's body. `draw(body, choice)` fills it, again whenever the choice changes.
function card(id, title, { wide = false, choices = [], draw = () => {} } = {}) {
  const section = main.append("section").attr("id", id).classed("wide", wide);
  const bar = section.append("div").attr("class", "bar");
  bar.append("h2").text(title);
  const body = section.append("div");
  if (choices.length > 1) {
    const select = bar.append("select").attr("aria-label", `What to show in ${title}`);
    select
      .selectAll("option")
      .data(choices)
      .join("option")
      .text((choice) => choice.name);
    select.on("change", () => {
      draw(body.text(""), choices[select.property("selectedIndex")]);
      markPicked();
    });
  }
  draw(body, choices[0]);
  return body;
}

function note(parent, ...sentences) {
  const text = sentences.filter(Boolean).join(" ");
  if (text) parent.append("p").attr("class", "note").text(text);
}

// Plots are drawn at the size that they are shown at, so that their text keeps its size.
const widthOf = (parent) => Math.max(parent.node().clientWidth, 200);
const textWidth = (text) => 6.6 * [...text].length;

function makeSvg(parent, width, height, label) {
  return parent
    .append("svg")
    .attr("viewBox", [0, 0, width, height])
    .attr("role", "img")
    .attr("aria-label", label);
}

// An axis is {place(value), ticks(count) as [pixel, label], log, beyond}.

// Leaves out each tick whose label would touch the one before.
function spaced(ticks, range) {
  const kept = [];
  for (const [pixel, text] of ticks) {
    const [last, lastText] = kept.at(-1) ?? [-Infinity, ""];
    const room = range[0] < range[1] ? (textWidth(text) + textWidth(lastText)) / 2 + 6 : 12;
    if (Math.abs(pixel - last) > room) kept.push([pixel, text]);
  }
  return kept;
}

function numberAxis(ends, log, range, only) {
  // The distance between the ends must be finite too.
  const [low, high] = ends.map((end) => Math.min(Math.max(end, -8e307), 8e307));
  const base = log ? d3.scaleLog() : d3.scaleLinear();
  const scale = base.domain([low, high]).range(range).clamp(true);
  const ticks = (wanted) => {
    let values = only ?? (low === high ? [low] : scale.ticks(wanted));
    if (log && !only && low < high) {
      const decades = Math.log10(high) - Math.log10(low);
      const leads = decades > 2 ? [1] : decades > 1.2 ? [1, 3] : [1, 2, 5];
      values = values.filter((value) =>
        leads.includes(Number(value.toExponential(6).split("e")[0])),
      );
      if (values.length < 2) values = d3.ticks(low, high, wanted);
    }
    const stride = Math.ceil(values.length / (wanted + 2));
    values = values.filter((_, i) => i % stride === 0);
    const write = tickNotation(values);
    return spaced(
      values.map((value) => [scale(value), write(value)]),
      range,
    );
  };
  return { place: scale, ticks, log, beyond: 0 };
}

// A few diverged trials must not flatten all the others, so those are drawn at the edge.
function outcomeAxis(values, goal, range) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  let [low, high] = [sorted[0] ?? 0, sorted[sorted.length - 1] ?? 1];
  const at = (share) => sorted[Math.round(share * (sorted.length - 1))];
  const log = goal !== "max" && low > 0 && at(0.9) > 5 * low && at(0.5) ** 2 < 4 * low * at(0.9);
  const margin = 3 * (at(0.85) - at(0.15));
  if (sorted.length >= 8 && margin > 0) {
    const fence = log ? at(0.85) * 100 : at(0.85) + margin;
    if (goal !== "max") high = d3.max(sorted, (value) => (value <= fence ? value : low));
    if (goal === "max") low = sorted.find((value) => value >= at(0.15) - margin);
  }
  const beyond = sorted.filter((value) => value < low || value > high).length;
  return { ...numberAxis([low, high], log, range), beyond };
}

function columnAxis(column, range, shown = rows) {
  const values = shown.map((row) => column.values[row]).filter((value) => value !== null);
  if (column.levels) {
    const scale = d3.scalePoint(d3.range(column.levels.length), range).padding(0.4);
    const ticks = (wanted) => {
      const stride = Math.ceil(column.levels.length / (wanted + 1));
      const room = range[0] < range[1] ? Math.floor((scale.step() * stride) / 6.5) : 14;
      return scale
        .domain()
        .filter((i) => i % stride === 0)
        .map((i) => [scale(i), shorten(column.levels[i], Math.max(room, 3))]);
    };
    return { place: scale, ticks, log: false, beyond: 0 };
  }
  if (column.kind !== "parameter") return outcomeAxis(values, column.goal, range);
  const distinct = [...new Set(values)].sort(d3.ascending);
  const ends = [distinct[0] ?? 0, distinct[distinct.length - 1] ?? 1];
  return numberAxis(
    ends,
    column.log && ends[0] > 0,
    range,
    distinct.length <= 7 ? distinct : undefined,
  );
}

function timeAxis(length, range) {
  const scale = d3.scaleLinear([0, length || 1], range);
  const ticks = (wanted) => {
    const steps = [
      5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400,
    ];
    const least = length / (wanted + 1);
    const step = steps.find((one) => one >= least) ?? 86400 * Math.ceil(least / 86400);
    const values = least < 2 ? scale.ticks(wanted) : d3.range(0, length, step);
    return spaced(
      values.map((value) => [scale(value), formatDuration(value)]),
      range,
    );
  };
  return { place: scale, ticks, log: false, beyond: 0 };
}

const titleOf = (name, axis, most) => shorten(name, most) + (axis.log ? " (log)" : "");
const beyondNote = (axis) =>
  axis.beyond > 0 &&
  `${plural(axis.beyond, "value")} beyond the axis ${axis.beyond === 1 ? "is" : "are"} drawn at its edge.`;

const axisPainter = (group) => ({
  label: (text, x, y, anchor = "end") =>
    group.append("text").attr("x", x).attr("y", y).attr("text-anchor", anchor).text(text),
  rule: (x1, y1, x2, y2) =>
    group.append("line").attr("x1", x1).attr("y1", y1).attr("x2", x2).attr("y2", y2),
});

// `makeX` and `makeY` take a range of pixels and return an axis.
function plot(parent, { width = widthOf(parent), height = 290, xName, yName, makeX, makeY }) {
  const [right, top, bottom] = [width - 12, 24, height - 38];
  const svg = makeSvg(parent, width, height, `${yName} against ${xName}`);
  const y = makeY([bottom - 8, top + 6]);
  const yTicks = y.ticks(Math.round(height / 55));
  const left = Math.max(10 + (d3.max(yTicks, ([, text]) => textWidth(text)) ?? 0), 36);
  const x = makeX([left + 10, right - 14]);
  const { label, rule } = axisPainter(svg.append("g").attr("class", "axis"));
  for (const [pixel, text] of yTicks) {
    rule(left, pixel, right, pixel);
    label(text, left - 6, pixel + 4, "end");
  }
  rule(left, bottom, right, bottom);
  for (const [pixel, text] of x.ticks(Math.round(width / 90))) {
    rule(pixel, bottom, pixel, bottom + 4);
    label(text, Math.min(pixel, width - textWidth(text) / 2), bottom + 16, "middle");
  }
  const room = Math.floor(width / 7.5) - 6;
  label(titleOf(xName, x, room), (left + right) / 2, height - 4, "middle").attr("class", "title");
  label(titleOf(yName, y, room), 2, 12, "start").attr("class", "title");
  return { svg, x, y };
}

// Shapes tell the kinds apart without colour.
const shapes = {
  pruned: (r) => `m${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`,
  completed: (r) => shapes.pruned(r),
  failed: (r) => `m${-r},${-r}l${2 * r},${2 * r}m0,${-2 * r}l${-2 * r},${2 * r}`,
  best: () => "m0,-7l7,7l-7,7l-7,-7z",
};

// Each point is {trial, kind, x, y}, in pixels.
function drawMarks(svg, points) {
  const radius = points.length > 600 ? 1.6 : points.length > 150 ? 2.4 : 3.2;
  for (const [kind, shape] of Object.entries(shapes)) {
    const outline = shape(radius);
    const path = points
      .filter((point) => point.kind === kind)
      .map((point) => `M${point.x.toFixed(1)},${point.y.toFixed(1)}${outline}`)
      .join("");
    if (path) svg.append("path").attr("class", `mark ${kind}`).attr("d", path);
  }
}

// `find` takes a place in the plot, and returns the {trial, tip} of what is there, if anything.
function addPointer(svg, find) {
  const here = () => find(...d3.mouse(svg.node()));
  svg
    .on("mouseleave", hideTip)
    .on("click", () => here()?.trial && pick(here().trial))
    .on("mousemove", () => {
      const found = here();
      svg.style("cursor", found?.trial ? "pointer" : null);
      if (found) showTip(found.tip);
      else hideTip();
    });
}

const reach = matchMedia("(pointer: coarse)").matches ? 16 : 8;

// Of marks at one place, the last is drawn on top. Each may have `lines` for its tooltip.
function markAt(points, x, y) {
  const distance = (point) => Math.hypot(point.x - x, point.y - y);
  const order = Object.keys(shapes);
  const near = points.filter((point) => distance(point) <= reach);
  const least = d3.min(near, distance);
  const here = near.filter((point) => distance(point) < least + 0.5);
  const top = here.sort((a, b) => order.indexOf(a.kind) - order.indexOf(b.kind)).at(-1);
  if (!top) return undefined;
  const others = new Set(here.map((point) => point.trial)).size - 1;
  const more = others ? `\n${plural(others, "other trial")} at this point` : "";
  return { trial: top.trial, tip: describeTrial(top.trial, top.lines?.()) + more };
}

// Returns the line that passes nearest to a place, within reach. Each has `points` with x and y.
function lineAt(lines, x, y) {
  const distanceTo = (a, b = a) => {
    const [dx, dy] = [b.x - a.x, b.y - a.y];
    const along = ((x - a.x) * dx + (y - a.y) * dy) / (dx * dx + dy * dy || 1);
    const share = Math.min(Math.max(along, 0), 1);
    return Math.hypot(a.x + share * dx - x, a.y + share * dy - y);
  };
  let [nearest, least] = [undefined, reach];
  for (const line of lines) {
    const distance = d3.min(line.points, (point, i) => distanceTo(point, line.points[i + 1]));
    if (distance <= least) [nearest, least] = [line, distance];
  }
  return nearest;
}

// Draws the marks, with tooltips, and lets a click pick one.
function addMarks(svg, points) {
  drawMarks(svg, points);
  addPointer(svg, (x, y) => markAt(points, x, y));
  const ring = (point) => `M${point.x},${point.y}${shapes.pruned(8)}`;
  showPicked(svg, (trial) =>
    points
      .filter((point) => point.trial === trial)
      .map(ring)
      .join(""),
  );
}

// Each entry is [classes, words]. The first class is mark, curve, thread or span.
function legend(parent, entries) {
  const box = parent.append("div").attr("class", "legend");
  for (const [classes, words] of entries) {
    const [type, kind] = classes.split(" ");
    const outline = {
      mark: () => `M11,7${shapes[kind](3.2)}`,
      span: () => spanOutline(1, 21, 2, 10, kind),
    }[type];
    const item = box.append("span");
    item
      .append("svg")
      .attr("viewBox", [0, 0, 22, 14])
      .append("path")
      .attr("class", classes)
      .attr("d", outline ? outline() : "M0,7H22");
    item.append("span").text(words);
  }
}

// A pruned attempt is half as high.
function spanOutline(start, end, top, height, outcome) {
  const inset = outcome === "pruned" ? height / 4 : 0;
  return `M${start.toFixed(1)},${top + inset}h${Math.max(end - start, 0.7).toFixed(1)}v${height - 2 * inset}H${start.toFixed(1)}z`;
}
