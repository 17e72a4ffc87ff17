// This draws which slot held which attempt when, under a curve of the number of slots in use.

function drawTimeline() {
  const { length, starts, peak, busy, lanes, slots } = content.timeline;
  if (!(length > 0)) return;
  const body = card("timeline", "Timeline", { wide: true });
  const [width, top] = [widthOf(body), 76];
  const left = width < 600 ? 66 : 110;
  const step = Math.max(Math.min(20, 320 / lanes.length), 5);
  const bottom = top + step * lanes.length;
  const svg = makeSvg(body, width, bottom + 24, "Attempts by slot and time");
  svg
    .append("pattern")
    .attr("id", "hatch")
    .attr("width", 4)
    .attr("height", 4)
    .attr("patternUnits", "userSpaceOnUse")
    .append("path")
    .attr("d", "M0,4L4,0");
  const x = timeAxis(length, [left, width - 20]);
  const { label, rule } = axisPainter(svg.append("g").attr("class", "axis"));
  for (const [pixel, text] of x.ticks(Math.round(width / 125))) {
    rule(pixel, 8, pixel, bottom + 4);
    label(text, pixel, bottom + 18, "middle");
  }
  const y = d3.scaleLinear([0, peak], [top - 14, 8]);
  const area = d3
    .area()
    .curve(d3.curveStepAfter)
    .x((_, i) => x.place((i * length) / busy.length))
    .y0(y(0))
    .y1((value) => y(value));
  svg
    .append("path")
    .attr("class", "busy")
    .attr("d", area([...busy, busy[busy.length - 1]]));
  label(`${count(peak)} in use`, left - 8, y(peak) + 8);
  label("0", left - 8, y(0));

  const outlines = new Map();
  let labelledAt = -Infinity;
  lanes.forEach(({ node, bars }, i) => {
    if (node !== lanes[i - 1]?.node && i * step - labelledAt >= 12) {
      labelledAt = i * step;
      label(shorten(node, Math.floor(left / 7.3)), left - 8, top + labelledAt + step / 2 + 4);
    }
    for (const [start, end, outcome] of bars) {
      const outline = spanOutline(
        x.place(start),
        x.place(end),
        top + i * step,
        step * 0.85,
        outcome,
      );
      outlines.set(outcome, (outlines.get(outcome) ?? "") + outline);
    }
  });
  for (const [outcome, outline] of outlines)
    svg.append("path").attr("class", `span ${outcome}`).attr("d", outline);
  for (const start of starts.slice(1, 200))
    svg
      .append("path")
      .attr("class", "pause")
      .attr("d", `M${x.place(start)},4V${bottom}`);
  showPicked(svg, (trial) =>
    lanes
      .flatMap(({ bars }, i) =>
        bars
          .filter(([, , outcome, number]) => outcome !== "merged" && number === trial)
          .map(([start, end]) =>
            spanOutline(x.place(start), x.place(end), top + i * step, step * 0.85),
          ),
      )
      .join(""),
  );
  addPointer(svg, (px, py) => {
    const time = x.place.invert(px);
    const lane = lanes[Math.floor((py - top) / step)];
    const [start, end, outcome, number] =
      lane?.bars.find((bar) => bar[0] <= time && time <= bar[1]) ?? [];
    if (!outcome) return undefined;
    const what = outcome === "merged" ? plural(number, "attempt") : describeTrial(number);
    const how = outcome === "merged" ? "in all" : `this attempt: ${outcome},`;
    return {
      trial: outcome === "merged" ? undefined : number,
      tip: `${what}\n${how} ${formatDuration(end - start)} on ${lane.node}`,
    };
  });
  legend(
    body,
    [...outlines.keys()].map((outcome) => [
      `span ${outcome}`,
      outcome === "merged" ? "several attempts" : outcome,
    ]),
  );
  note(
    body,
    "Utilization is the mean number of trials running, over the most that ran at once.",
    starts.length > 1 && "Dashed lines stand for the pauses between runs.",
    outlines.has("merged") && "Short attempts are thinned into shared bars.",
    lanes.length < slots &&
      `Thinned to the first ${lanes.length} of ${count(slots)} slots; the top curve counts all.`,
  );
}
