"""What a reader asks of a report: of one trial, of early stopping, of a baseline, of two sweeps."""

import re

import pytest

from harness import until
from reports import LOSS, awk, report, run
from test_gpu_packing import Device

RANGES = "params = { a = { min = 0.0, max = 1.0 }, b = { min = 0.0, max = 1.0 }, c = [1, 2] }\n"
# The fall of each curve is far larger than the parameters' effect.
CURVE = awk('for (s = 1; s <= 9; s++) print "winnow: loss=" 2 * {a} + {b} + 30 / s, "step=" s')
NOISY = awk('srand({@seed}); print "loss:", {x} + rand() / 10')


def shares(winnow, directory):
    found = winnow.json("best", directory, "--importance", "--format", "json")
    return {one["parameter"]: one["importance"] for one in found}


def test_early_stopping_changes_neither_importance_nor_advice(winnow, browser):
    search = LOSS + RANGES + "search = { sampler = 'sobol', trials = 120 }\n"
    run(winnow, CURVE, search, 0, "--dir", "whole.winnow")
    run(winnow, CURVE, search + "early_stop = { type = 'asha', min_step = 1, max_step = 9 }")
    assert len(set(winnow.column("select steps_run from trials"))) == 3
    assert shares(winnow, "sweep") == pytest.approx(shares(winnow, "whole"), abs=0.02)
    page = report(winnow, browser, "sweep")
    assert "do not predict" not in page.text() and "c made little difference" in page.text()
    assert "variance in loss at step 1" in page.text("#importance")
    assert page.each("#slices option") == ["loss at step 1", "loss at the end"]
    tip = page.point_at("#slices .panels .mark.pruned")
    a, b, value = (float(re.search(f"^{one} = (.*)", tip, re.M)[1]) for one in ("a", "b", "loss.*"))
    assert value == pytest.approx(2 * a + b + 30, abs=1e-3)

    [(steps,)] = winnow.rows("select sum(steps_run) from trials")
    tile = f"{1 - steps / 1080:.0%}{steps:.0f} steps, where 120 full trainings take 1,080"
    assert f"Saved by early stopping{tile}" in page.each(".tile")


def test_a_trial_is_picked_from_a_row_a_point_or_a_line(winnow, browser):
    script = awk('for (s = 1; s <= 3; s++) print "loss:", 10 * {x} + {y} - s') + "; [ {@id} != 6 ]"
    run(winnow, script, LOSS + "params = { x = [1, 2, 3], y = [0, 5] }")
    page = report(winnow, browser)

    def marked():
        has_mark = "[...one.querySelectorAll('path.picked')].some(path => path.getAttribute('d'))"
        return page.each("section", f"{has_mark} && one.id")

    def check(trial):
        assert page.text("#picked h2").startswith(f"Trial {trial},")
        assert set(page.each("[aria-selected=true]", "one.dataset.trial")) == {str(trial)}

    page.click("#trials tr[data-trial='3']")
    check(3)
    assert list(filter(None, marked())) == "progress curves slices heat trials timeline".split()
    assert dict(zip(page.each("#picked dt"), page.each("#picked dd")))["x"] == "2"
    assert page.text("#folder") == f"{winnow.folder}/sweep.winnow/trials/3"
    assert winnow.shell(page.text("#command")).stdout.endswith("loss: 17\n")
    assert page.each("#picked .curve", "one.getAttribute('d').split('L').length") == [3]

    tip = page.point_at("#curves svg g > .curve.completed", 2, 0.55, click=True)
    assert tip.startswith("trial 4, completed\nloss at step 2 = 23\n")
    check(4)
    assert page.point_at("#slices .panels .mark.failed", click=True).startswith("trial 6, failed")
    assert page.text("#picked .why") == "exit: exited with code 1"
    page.point_at("#trials svg g > .thread.rank0", 0, 0.7, click=True)
    check(1)
    page.find("#picked button").click()
    assert not any(marked()) and page.each("#picked:not([hidden])") == []


def test_each_trial_of_a_large_front_has_a_command(winnow, browser):
    goals = "objective = [{ metric = 'a', goal = 'min' }, { metric = 'b', goal = 'max' }]\n"
    run(winnow, "echo winnow: a={x} b={x}", goals + "params.x = { min = 1, max = 30 }")
    page = report(winnow, browser)
    assert len(page.each("#best tbody tr")) == 30
    page.point_at("#front > div > svg > .mark.best", 16, click=True)
    assert winnow.shell(page.text("#command")).stdout == "winnow: a=17 b=17\n"


def test_with_repeats_the_best_is_its_mean(winnow, browser):
    run(winnow, NOISY, LOSS + "params.x = [1, 2]\nsearch.repeats = 3")
    first, second = winnow.column("select objective from configs")
    page = report(winnow, browser)
    assert f"mean loss = {first:.6g}\n" in page.point_at("#slices .panels .mark.best")
    assert f"mean of its repeats = {second:.6g}" in page.point_at("#slices .mark.completed", 4)


def test_the_filter_agrees_with_where(winnow, browser):
    params = """[params]
    lr = [0.0001, 0.001, 0.005, 0.01]
    optimizer = ['adam', "it's"]
    model.deep-net = { values = [true, false], when = "lr < 0.001" }"""
    run(winnow, "echo loss: {lr}", LOSS + params)
    page = report(winnow, browser)
    for typed, where in [
        ("lr > 0.001 and lr < 0.01", None),
        ("0.001 < lr < 0.01", "lr between 0.002 and 0.009"),
        ("id = 7", None),
        ("optimizer = Adam", "optimizer = 'adam'"),
        ("not (lr >= 1e-3 or optimizer == 'it''s')", None),
        ("lr in (0.01, 0.001) and optimizer not like 'a%'", None),
        ("model.deep-net is not null and model.deep-net != true", None),
        ("not `model.deep-net`", None),
        ("abs(lr * 2 - 0.01) < 0.001, completed", "lr = 0.005"),
        ("objective not between 0.001 and 0.005", None),
    ]:
        rows = winnow.json("trials", "--where", where or typed, "--format", "json")
        assert 0 < len(rows) < 10 and page.filter(typed) == [row["id"] for row in rows], typed
    for typed, problem in [
        ("rate > 1", "there is no column rate"),
        ("lr > ", "a value is missing at the end"),
        ("(lr > 1", '")" is missing'),
        ("lr > 1 lr < 2", '"and" or "or" is missing before lr'),
        ("lr < 1 && id = 2", "& has no meaning"),
    ]:
        assert len(page.filter(typed)) == 10 and problem in page.text("#problem")
    assert page.filter("lr > 5") == [] and page.text("#problem") == ""


OVERLAPS = """[...one.querySelectorAll('.axis text')].map(text => text.getBoundingClientRect())
  .filter((a, i, all) => all.slice(0, i).some(b => a.left < b.right - 1 && b.left < a.right - 1
    && a.top < b.bottom - 4 && b.top < a.bottom - 4)).length"""


@pytest.mark.parametrize("width", [390, 1280])
def test_it_can_be_read_and_used_at_any_width(winnow, browser, width):
    params = "params.n = { min = 10000000, max = 99999999 }\nparams.lr = [1e-5, 1e-3, 0.1]\n"
    script = awk('for (s = 1; s <= 3; s++) print "winnow: loss=" {n} * {lr} / s')
    stopping = "early_stop = { type = 'asha', min_step = 1 }"
    run(winnow, script, LOSS + params + stopping, 0, "--trials=24")
    browser.set_width(width)
    page = report(winnow, browser)
    assert min(page.each("svg text", "one.getBoundingClientRect().height || 99")) >= 10
    assert not any(page.each("svg", OVERLAPS))
    assert page.each("html", "one.scrollWidth <= innerWidth") == [True]
    assert not any("e" in text for text in page.column("lr"))

    page.brush("n" if width > 400 else page.each(".dimension", "one.dataset.name")[0], 0.9, 0.1)
    assert len(page.each(".bound")) == 2
    strokes = page.each("#trials svg g > .thread.pruned", "getComputedStyle(one).strokeOpacity")
    assert set(strokes) == {"1"}

    page.click("#best td")
    edges = page.each("#picked button", "one.getBoundingClientRect().right")
    assert len(edges) == 3 and max(edges) <= width
    button = page.driver.find_elements("css selector", "#picked button")[-1]
    button.click()
    assert button.text == "Copied"
    until(lambda: button.text == "Copy")


def test_the_heat_map_of_any_two_parameters(winnow, browser):
    params = "params = { a = [1, 2, 3], b = ['x', 'y'], c = [0, 10] }"
    run(winnow, awk('print "loss:", {a} * 100 + {c} + ("{b}" == "y")'), LOSS + params)
    page = report(winnow, browser)
    assert sorted(map(float, page.each("#heat .cell text"))) == [101, 111, 201, 211, 301, 311]
    page.driver.find_elements("css selector", "#heat label select")[1].send_keys("b")
    assert sorted(map(float, page.each("#heat .cell text"))) == [105, 106, 205, 206, 305, 306]
    page.click("#heat .cell")
    assert "mean loss = 105, of 2 trials" in page.text("#tip")
    assert page.text("#picked h2") == "Trial 1, completed"


def test_the_gain_over_the_baseline_and_its_interval(winnow, browser):
    run(winnow, NOISY, LOSS + "params.x = [1, 2]\nsearch.baseline.x = 5")
    assert "Gain over the baseline4not confirmed" in report(winnow, browser).text(".tiles")
    winnow("confirm")
    race = winnow.json("best", "--format", "json")[0]["confirmation"]
    page = report(winnow, browser)
    assert "Gain over the baseline4on fresh seeds" in page.text(".tiles")
    assert len(page.each("#race .interval")) == 3 and "trial 2 wins" in page.text("#race")
    assert "on fresh seedsverdict" in page.text("#best") and "behind" in page.text("#best")
    assert browser.driver.execute_script("return ids.values") == [1, 2, 3]
    bounds = re.search("interval: (.*) to (.*)", page.point_at("#race .mark.best")).groups()
    expected = race["objective"]["low"], race["objective"]["high"]
    assert tuple(map(float, bounds)) == pytest.approx(expected, abs=0.01)


def test_the_use_of_the_gpus(winnow, browser):
    device = Device(winnow)
    device.sweep([2048, 4096], 95)
    with device.gate():
        driver = winnow.start("run", "sweep.toml")
        device.wait_for_reason("no time to spare")
    driver.finish()
    page = report(winnow, browser)
    assert re.search(r"GPU use\d+%up to [24] GiB a trial", page.text(".tiles"))
    assert re.match("trial [12], ", page.point_at("#gpus div > svg > .mark", click=True))
    assert {"gpu_memory_GiB", "gpu_use"} <= set(page.each("#picked dt"))


def test_two_sweeps_side_by_side(winnow, browser):
    run(winnow, NOISY, LOSS + "params.x = [3, 2]", 0, "--dir", "old.winnow")
    run(winnow, NOISY, LOSS + "params.x = [4, 1, 5]")
    text = winnow("compare", "old", "sweep").stdout
    assert re.search(r"^best x +2 +1$", text, re.M) and re.search(r"x +\[3,2\] +\[4,1,5\]", text)
    assert "command" not in text
    assert "sweep.winnow is ahead of old.winnow by 1 in loss. That may be luck" in text
    summaries = winnow.json("compare", "old", "sweep", "--json")
    assert [one["best"]["params"] for one in summaries] == [{"x": 2}, {"x": 1}]

    for name in ("old", "sweep"):
        winnow("confirm", name)
    page = report(winnow, browser, "old", "sweep", name="comparison")
    assert page.text("#verdict").endswith("on fresh seeds, which is more than chance explains.")
    assert len(page.each("#records > div > svg > .curve")) == 2
    assert len(page.each("#shared .panels .symbol")) == 5
    page.click("#shared .panels .symbol.sweep1")
    assert page.text("nav [aria-current=true]") == "sweep.winnow"
    assert page.text("#picked h2") == "Trial 1, completed" and "4" in page.each("#picked dd")

    winnow("run", "sweep.toml", "--maximize", "loss", "--dir", "other.winnow")
    assert "do not compare" in winnow("compare", "old", "other").stdout
    assert "two or more" in winnow("compare", "old", code=2).stderr
