// This draws the page from top to bottom.

drawHeader();
drawAdvice();
drawBest();
drawFront();
drawProgress();
drawCurves();
drawFailures();
drawImportance();
drawSlices();
drawExplorer();
drawTimeline();
