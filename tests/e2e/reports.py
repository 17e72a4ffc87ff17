"""Runs a small sweep, and opens its report."""

LOSS = "objective = { metric = 'loss', goal = 'min' }\n"


def awk(program):
    return f"awk 'BEGIN {{ {program} }}'"


def run(winnow, script, rest, code=0, *args):
    winnow.sweep(script, rest)
    winnow("run", "sweep.toml", "-q", *args, code=code)


def report(winnow, browser, *args, name="sweep"):
    winnow("report", *args)
    page = browser.open(winnow.folder / f"{name}-report.html")
    assert not any(word in page.text() for word in ("NaN", "undefined", "Infinity"))
    assert not any("NaN" in svg for svg in page.each("svg", "one.outerHTML"))
    return page
