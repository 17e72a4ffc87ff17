// This draws the parallel coordinates and the table of trials, which filter each other.

// Writes the values at the two ends of a brush beside it.
function showBounds(group, axis, pixels) {
  const values = axis.place.invert ? pixels.map(axis.place.invert) : [];
  const write = notationFor(values, values[0]?.toPrecision(3) === values[1]?.toPrecision(3) ? 6 : 3);
  group
    .selectAll("text.bound")
    .data(values)
    .join("text")
    .attr("class", "bound")
    .attr("x", 15)
    .attr("y", (_, i) => pixels[i] + (i ? 10 : 0))
    .text(write);
}

// Returns {show(rows), focus(row), clear()}. `onBrush` is called with a predicate for rows.
function parallelCoordinates(parent, onBrush) {
  const [height, top, bottom, absent, mostThreads, mostAxes] = [340, 34, 300, 324, 600, 12];
  const columns = [...parameters.slice(0, mostAxes), ...outcomes.slice(0, objectives.length || 2)];
  // On a narrow screen the axes keep their distance, and the plot scrolls.
  const width = Math.max(widthOf(parent), 88 * columns.length + 50);
  const frame = parent.append("div").attr("class", "scroll");
  const svg = makeSvg(frame, width, height, "Parallel coordinates").style("width", `${width}px`);
  const x = d3.scalePoint(d3.range(columns.length), [76, width - 62]);
  const axes = columns.map((column) => columnAxis(column, [bottom, top]));
  const place = (i, row) =>
    columns[i].values[row] === null ? absent : axes[i].place(columns[i].values[row]);
  const pathOf = (row) =>
    `M${columns.map((_, i) => `${x(i).toFixed(1)},${place(i, row).toFixed(1)}`).join("L")}`;

  const ranks = new Map();
  const ranked = rows.filter((row) => objectives.length && stateOf(row) === "completed");
  if (ranked.length) ranked.sort(compareRows(objectives[0]));
  ranked.forEach((row, i) =>
    ranks.set(row, i < ranked.length / 10 ? 0 : i < ranked.length / 2 ? 1 : 2),
  );
  const rankOf = (row) => ranks.get(row) ?? (objectives.length ? 3 : 1);

  const context = svg.append("path").attr("class", "thread context");
  const backdrop = thinned(rows, mostThreads / 2)
    .map(pathOf)
    .join("");
  const threads = svg.append("g");
  const focus = svg.append("path").attr("class", "thread focus");
  showPicked(svg, (trial) => rowOfTrial.has(trial) && pathOf(rowOfTrial.get(trial)));
  let drawn = [];
  addPointer(svg, (across, up) => {
    const isOnBrush = columns.some((_, i) => Math.abs(x(i) - across) <= 12);
    const line = isOnBrush ? undefined : lineAt(drawn, across, up);
    return line && { trial: line.trial, tip: describeTrial(line.trial) };
  });
  const ranges = new Map();
  const brushes = columns.map((column, i) => {
    const group = svg
      .append("g")
      .attr("class", "dimension")
      .attr("data-name", column.name)
      .attr("transform", `translate(${x(i)},0)`);
    const ticks = axes[i].ticks(6);
    if (column.values.includes(null)) ticks.push([absent, "none"]);
    group.append("line").attr("y1", top).attr("y2", bottom);
    const marks = group
      .selectAll("g")
      .data(ticks)
      .join("g")
      .attr("transform", ([pixel]) => `translate(0,${pixel})`);
    marks.append("line").attr("x1", -4);
    marks
      .append("text")
      .attr("x", -7)
      .attr("y", 4)
      .attr("text-anchor", "end")
      .text(([, text]) => text);
    const room = Math.min(Math.floor((x.step() || width) / 7.5) - (axes[i].log ? 5 : 0), 18);
    group
      .append("text")
      .attr("class", "title")
      .attr("y", 16)
      .attr("text-anchor", "middle")
      .text(titleOf(column.name, axes[i], room))
      .append("title")
      .text(column.name);
    const brush = d3
      .brushY()
      .extent([
        [-12, top - 8],
        [12, absent + 8],
      ])
      .on("brush end", () => {
        if (d3.event.selection) ranges.set(i, d3.event.selection);
        else ranges.delete(i);
        showBounds(group, axes[i], d3.event.selection ?? []);
        const limits = [...ranges];
        onBrush((row) =>
          limits.every(([j, [from, to]]) => place(j, row) >= from && place(j, row) <= to),
        );
      });
    const area = group.append("g").call(brush);
    return () => area.call(brush.move, null);
  });
  if (ranked.length) {
    const words = [
      `best tenth by ${shorten(objectives[0].name, 40)}`,
      "better half",
      "worse half",
      "did not complete",
    ];
    legend(
      parent,
      words
        .map((text, rank) => [`thread rank${rank}`, text])
        .slice(0, ranked.length < rows.length ? 4 : 3),
    );
  }
  const caption = parent.append("p").attr("class", "note");
  return {
    show(chosen) {
      const shown = [...thinned(chosen, mostThreads)].sort((a, b) => rankOf(b) - rankOf(a));
      svg.classed("filtered", chosen.length < rows.length);
      drawn = shown.map((row) => ({
        trial: ids.values[row],
        points: columns.map((_, i) => ({ x: x(i), y: place(i, row) })),
      }));
      context.attr("d", chosen.length < rows.length ? backdrop : null);
      threads
        .selectAll("path")
        .data(shown)
        .join("path")
        .attr("class", (row) => `thread rank${rankOf(row)} ${stateOf(row)}`)
        .attr("d", pathOf);
      caption.text(
        [
          "Drag along an axis to choose a range.",
          shown.length < chosen.length &&
            `The lines are thinned to ${count(shown.length)} of the ${count(chosen.length)} in the table.`,
          parameters.length > mostAxes &&
            `These are ${mostAxes} of ${count(parameters.length)} parameters.`,
        ]
          .filter(Boolean)
          .join(" "),
      );
    },
    focus: (row) => focus.attr("d", row === undefined ? null : pathOf(row)),
    clear: () => brushes.forEach((clear) => clear()),
  };
}

// Returns a function that shows the given rows in the table.
function trialTable(parent, columns, onFocus) {
  const pageSize = 15;
  const table = parent.append("div").attr("class", "scroll").append("table");
  const heads = table
    .append("thead")
    .append("tr")
    .selectAll("th")
    .data(columns)
    .join("th")
    .classed("text", (column) => column.levels);
  const body = table.append("tbody").on("mouseleave", () => onFocus());
  const foot = parent.append("div").attr("class", "bar");
  const where = foot.append("span").attr("class", "note");
  const [previous, next] = ["Previous", "Next"].map((words) => foot.append("button").text(words));
  let sorted = objectives[0] ?? ids;
  let sign = sorted.goal === "max" ? -1 : 1;
  let chosen = [];

  const showPage = (first) => {
    const page = chosen.slice(first, first + pageSize);
    body
      .selectAll("tr")
      .data(page)
      .join("tr")
      .call(pickable, (row) => ids.values[row])
      .on("mouseenter", onFocus)
      .selectAll("td")
      .data((row) => columns.map((column) => [column, cellText(column, row)]))
      .join("td")
      .attr("class", ([column]) => (column.levels ? "text" : column.kind))
      .attr("title", ([column, text]) => (column.levels ? text : null))
      .text(([, text]) => text);
    markPicked();
    where.text(
      page.length
        ? `Rows ${count(first + 1)} to ${count(first + page.length)}`
        : "No trial matches.",
    );
    previous.property("disabled", first === 0).on("click", () => showPage(first - pageSize));
    next.property("disabled", first + pageSize >= chosen.length).on("click", () =>
      showPage(first + pageSize),
    );
  };
  const show = (some) => {
    const { values } = sorted;
    chosen = [...some].sort(
      (a, b) =>
        (values[a] === null) - (values[b] === null) || sign * (values[a] - values[b]) || a - b,
    );
    heads.attr("aria-sort", (column) =>
      column === sorted ? (sign > 0 ? "ascending" : "descending") : null,
    );
    showPage(0);
  };
  heads
    .append("button")
    .text((column) => column.name)
    .on("click", (column) => {
      sign = column === sorted ? -sign : 1;
      sorted = column;
      show(chosen);
    });
  return show;
}

function drawExplorer() {
  if (!rows.length) return;
  const body = card("trials", "All trials", { wide: true });
  const columns = content.columns.filter(
    (column) =>
      !["end", "mean", "at_common_step"].includes(column.kind) &&
      (column.kind !== "parameter" || rows.length === 1 || varies(column)),
  );
  const tests = { brush: () => true, text: () => true };
  const update = (change) => {
    Object.assign(tests, change);
    const chosen = rows.filter((row) => tests.brush(row) && tests.text(row));
    lines?.show(chosen);
    showRows(chosen);
    counter.text(`${count(chosen.length)} of ${plural(rows.length, "trial")}`);
  };
  const hasLines = parameters.length && parameters.length + outcomes.length > 1;
  const lines = hasLines ? parallelCoordinates(body, (brush) => update({ brush })) : undefined;
  const bar = body.append("p").attr("class", "bar");
  const counter = bar.append("b").attr("id", "tally").attr("aria-live", "polite");
  const input = bar
    .append("input")
    .attr("type", "search")
    .attr("aria-label", "Filter")
    .attr("placeholder", "Filter, such as id > 10 and state = failed");
  const problem = body.append("p").attr("id", "problem").attr("role", "status");
  const filter = () => {
    let [text, words] = [() => true, ""];
    try {
      text = parseFilter(input.property("value"), columns);
    } catch (error) {
      if (!(error instanceof FilterError)) throw error;
      words = `The filter is not understood, and so not applied: ${error.message}.`;
    }
    problem.text(words);
    input.attr("aria-invalid", Boolean(words));
    update({ text });
  };
  input.on("input", filter);
  bar
    .append("button")
    .attr("id", "clear")
    .text("Clear")
    .on("click", () => {
      input.property("value", "");
      lines?.clear();
      filter();
    });
  const showRows = trialTable(body, columns, (row) => lines?.focus(row));
  note(body, thinningNote(rows.length, rows.length), isSample && "winnow trials lists them all.");
  update({});
}
