// The page, from top to bottom.

drawHeader();
drawAdvice();
drawBest();
drawFront();
drawProgress();
drawCurves();
drawImportance();
drawFailures();
drawSlices();
drawExplorer();
drawTimeline();
