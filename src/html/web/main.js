// This draws the page from top to bottom: one sweep, or the comparison of several.

let shownSweep;
let drawnWidth;

function drawSweep() {
  drawHeader();
  drawAdvice();
  drawBest();
  drawRace();
  drawFront();
  drawProgress();
  drawCurves();
  drawFailures();
  drawGpus();
  drawImportance();
  drawSlices();
  drawHeatMap();
  drawExplorer();
  drawTimeline();
}

// Without a sweep's position, it shows the comparison.
function showPage(sweep, trial) {
  [shownSweep, drawnWidth] = [sweep, innerWidth];
  main.text("");
  hideTip();
  if (sweepNames) {
    const pages = [["Comparison"], ...sweepNames.map((name, i) => [name, i])];
    const tabs = main.append("nav").attr("class", "wide").selectAll("button").data(pages);
    tabs
      .join("button")
      .attr("aria-current", ([, i]) => i === sweep)
      .text(([name]) => name)
      .on("click", ([, i]) => showPage(i));
  }
  if (sweep === undefined) {
    drawComparison();
  } else {
    useSweep(report.sweeps[sweep]);
    drawSweep();
  }
  pick(trial);
}

document.documentElement.classList.toggle("dark", matchMedia("(prefers-color-scheme: dark)").matches);
showPage(sweepNames ? undefined : 0);
// Drawing anew forgets the filter, so a small change only scales the plots.
addEventListener("resize", () => {
  if (Math.abs(Math.log(Math.min(innerWidth, 1200) / Math.min(drawnWidth, 1200))) > 0.12)
    showPage(shownSweep, picked);
});
