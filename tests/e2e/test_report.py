"""`winnow report` in a real browser, and `winnow best --importance`."""

import json
import shutil

import pytest

from harness import ROOT, WAIT
from reports import LOSS, awk, report, run

ATTACK = "</script><img src=x onerror=console.error(1)><!--"


def test_brushing_filtering_and_sorting(winnow, browser):
    params = "params = { x = { min = 0, max = 10 }, kind = ['a', 'b'] }"
    run(winnow, awk('print "loss:", ({x} - 4) ^ 2'), LOSS + params)
    page = report(winnow, browser)
    assert page.text("#tally") == "22 of 22 trials" and page.column("x")[:2] == ["4", "4"]
    page.brush("x", 0.95, 0.65)
    assert page.column("x") == ["7", "7", "8", "8", "9", "9"]
    assert len(page.each("#trials svg g > .thread")) == 6
    page.brush("kind", 0.9, 0.6)
    assert page.column("kind") == ["b"] * 3
    page.find("#trials input").send_keys("loss >= 16, completed")
    assert page.column("x") == ["8", "9"]
    page.find("#clear").click()
    assert page.text("#tally") == "22 of 22 trials"
    for expected in ("0", "10"):
        page.find("#trials th:nth-child(4) button").click()
        assert page.column("x")[0] == expected
    page.find("#trials .bar button:last-child:not(#clear)").click()
    assert page.column("x") == ["3", "2", "2", "1", "1", "0", "0"]


def test_the_best_has_a_command_that_reproduces_it(winnow, browser):
    run(winnow, "echo loss: {x}", LOSS + "params.x = [3, 1, 2]")
    page = report(winnow, browser)
    assert page.each("#best td.objective") == ["1", "2", "3"]
    page.click("#best td")
    assert winnow.shell(page.text("#command")).stdout == "loss: 1\n"


def test_users_text_stays_text(winnow, browser):
    quoted = json.dumps(ATTACK)
    metric = json.dumps({"winnow": {ATTACK: 1}})[11:-1]
    winnow.write("line", f"winnow: {metric}\n" * 2)
    script = "cat line; [ {@id} -gt 2 ] || { echo {x}; exit 3; }"
    rest = f"""name = '<b>&amp;'
    objective = {{ metric = {quoted}, goal = 'min' }}
    [params]
    y = [1, 2]
    x = [{quoted}, '{{content}} @d3@']
    {json.dumps(ATTACK + "2")} = [1, 2]
    __proto__ = 1"""
    run(winnow, script, rest)
    winnow("report", "-o", "page.html")
    page = browser.open(winnow.folder / "page.html")
    page.click("#failures button")
    assert ATTACK in page.each("#picked dd")
    assert page.each("img, b b") == [] and page.text("h1") == "<b>&amp;"
    assert ATTACK in page.column("x") and ATTACK in page.each("#trials th")
    assert ATTACK in page.text("#failures summary") and ATTACK in page.text("#failures pre")


def test_curves_failures_the_timeline_and_advice(winnow, browser):
    script = (
        """[ {batch} != 512 ] || { echo "MemoryError: wanted {lr} GB"; echo bye; exit 1; }
    [ {@id} != 2 ] || kill -SEGV $$
    for step in 1 2 3; do """
        + awk('print "winnow: loss=" 1 / {lr}')
        + "; done"
    )
    rest = """params = { batch = [32, 64, 128, 512], lr = [100.0, 10.0, 1.0, 0.1, 0.01] }
    search.sampler = 'grid'
    early_stop = { type = 'asha', min_step = 2, max_step = 3 }"""
    run(winnow, script, LOSS + rest)
    page = report(winnow, browser)
    pruned = winnow.column("select count(*) from trials where state = 'pruned'")[0]
    assert pruned > 0 and len(page.each("#curves svg g > .curve.pruned")) == pruned
    assert page.each("#failures summary b") == ["5 trials", "1 trial"]
    assert "MemoryError" in page.each("#failures summary")[0] and "SIGSEGV" in page.text(
        "#failures"
    )
    assert "All 5 trials with batch = 512 failed, against 1 of the other 15." in page.each("li")
    assert "The best values of lr sit at its upper bound, 100." in page.text("#advice")
    assert "lr (log)" in page.text("#slices") and "batch" not in page.each("li")[0]
    assert (
        "".join(page.each("#timeline > div > svg > .span", "one.getAttribute('d')")).count("M")
        == 20
    )


@pytest.mark.in_place
def test_failures_have_the_error_of_the_worker_that_failed(winnow, browser):
    script = """[ $RANK = 1 ] || { echo winnow: val_error=3; echo fine; exit; }
    until grep -qs fine sweep.winnow/logs/{@id}-1.log; do sleep 0.01; done; echo val_error: 3
    if [ {x} = 1234567891 ]; then echo disk full; else printf 'no key %05000d\\n' 1; fi; exit 1"""
    rest = "params.x = [1234567891, 1234567892]\nresources = { workers = 2, cpus = 0.5 }"
    run(winnow, script, rest, code=1)
    page = report(winnow, browser)
    first, second = page.each("#failures summary")
    assert "disk full" in first and "no key 000" in second
    assert page.column("x") == ["1234567891", "1234567892"]


def test_a_grid_is_still_one_after_a_discard(winnow, browser):
    run(winnow, "echo loss: {x}", LOSS + "params.x = { min = 1, max = 40 }")
    winnow("discard", "--where", "x == 9")
    assert "None of the last" not in report(winnow, browser).text()


def test_no_advice_where_the_best_is_inside(winnow, browser):
    params = "params = { x = { min = 0, max = 6 }, y = { min = 0, max = 6 } }"
    run(winnow, awk('print "loss:", ({x} - 3) ^ 2 + ({y} - 3) ^ 2'), LOSS + params)
    assert "advice" not in report(winnow, browser).sections()


def test_the_pareto_front(winnow, browser):
    goals = "objective = [{ metric = 'a', goal = 'min' }, { metric = 'b', goal = 'max' }]\n"
    run(
        winnow,
        "echo winnow: a={a} b=$(({a} - {c}))",
        goals + "params = { a = [1, 2, 3], c = [0, 1] }",
    )
    page = report(winnow, browser)
    [front] = page.each("#front > div > svg > .mark.best", "one.getAttribute('d')")
    assert front.count("M") == 3 and len(page.each("#best tbody tr")) == 3


@pytest.mark.parametrize(
    "script, rest, code, sections, words",
    [
        ("echo loss: 1", LOSS, 0, "best progress importance trials timeline", "takes 8 results"),
        ("true", "params.x = [1, 2]", 0, "best progress slices trials timeline", "no objective"),
        ("echo loss: nan", LOSS + "params.x = [1, 2]", 1, "best failures trials timeline", "nan"),
        (
            "echo loss: inf; echo loss: {x}",
            LOSS
            + "params = { x = [1.7e308, -1.7e308, 0], k = [[1], { null = true }, inf], "
            + "m = { values = [1, 2], when = 'x == 0' }, big = 9007199254740993 }",
            0,
            "best progress curves importance slices heat trials timeline",
            "none",
        ),
    ],
    ids=["one trial", "no objective", "NaN", "conditions and extremes"],
)
def test_odd_sweeps(winnow, browser, script, rest, code, sections, words):
    run(winnow, script, rest, code)
    page = report(winnow, browser)
    assert [name for name in page.sections() if name != "advice"] == sections.split()
    assert words in page.text()


@pytest.mark.in_place
def test_without_a_trial_and_during_a_run(winnow, browser):
    run(winnow, "true", LOSS + "params.x = [1]\nsearch.constraints = ['x > 1']", code=1)
    assert "No trial has started yet." in report(winnow, browser).text()
    winnow.sweep(f"echo loss: 2; echo loss: 1; {WAIT}", LOSS + "params.x = [1]")
    with winnow.gate():
        driver = winnow.start("run", "sweep.toml", "--fresh")
        winnow.status_when(lambda status: status["counts"]["running"])
        page = report(winnow, browser, "sweep.toml")
        assert "Still running" in page.text() and page.column("state") == ["running"]
    driver.finish()


@pytest.mark.parametrize("version", [1, 2])
def test_sweeps_of_released_formats(winnow, browser, version):
    shutil.copytree(ROOT / f"tests/fixtures/format-{version}", winnow.folder, dirs_exist_ok=True)
    assert len(report(winnow, browser).column("trial")) >= 6


def test_light_and_dark(winnow, browser):
    run(winnow, "true", "")
    colours = []
    for scheme in ("dark", "light"):
        browser.prefer(scheme)
        colours += report(winnow, browser).each("body", "getComputedStyle(one).backgroundColor")
    browser.find("#theme").click()
    assert browser.each("body", "getComputedStyle(one).backgroundColor") == colours[:1]
    assert colours[0] != colours[1]


def test_thinning_is_said_and_keeps_the_best(winnow, browser):
    constants = "\n".join(f"params.c{i} = {i}" for i in range(999))
    run(
        winnow,
        "seq -f 'loss: %g' 300; echo loss: {x}",
        f"{LOSS}params.x = {{ min = 1, max = 210 }}\n{constants}",
    )
    page = report(winnow, browser)
    assert "of 210 trials: the best, and a random sample" in page.text("#trials .note")
    assert page.column("x")[:5] == ["1", "2", "3", "4", "5"]
    assert "Long curves are thinned" in page.text("#curves")


def test_where_it_is_written(winnow):
    run(winnow, "true", "")
    assert winnow("report", "-o", "-").stdout.startswith("<!doctype html>")
    assert "there already" in winnow("report", "-o", "sweep.toml", code=2).stderr
    winnow("report", "-o", f"/dev/..{winnow.folder}/sweep.toml", code=2)
    assert "no/such.html" in winnow("report", "-o", "no/such.html", code=2).stderr


def test_importance_on_the_command_line(winnow):
    ranges = ", ".join(f"{name} = {{ min = 0.0, max = 1.0 }}" for name in "abc")
    winnow.sweep(awk('print "loss:", {b} + 2 * {c}'), f"{LOSS}params = {{ {ranges} }}")
    winnow("run", "sweep.toml", "--sampler", "sobol", "--trials", 7)
    assert "needs 8 trials" in winnow("best", "--importance", code=1).stderr
    winnow("run", "sweep.toml", "--sampler", "sobol", "--trials", 128)
    shares = winnow.json("best", "--importance", "--format", "json")
    assert [share["parameter"] for share in shares] == ["c", "b", "a"]
    assert [share["importance"] for share in shares] == pytest.approx([0.8, 0.2, 0], abs=0.06)
