"""The examples and the commands in the docs work as written."""

import json
import re
import shutil

import pytest
import yaml

from harness import PYTHON, ROOT, WAIT, blocks, until

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TRAINER = """def objective(params):
    return params["lr"]
if __name__ == "__main__":
    for epoch in (1, 2):
        print(f"Epoch {epoch} epoch {epoch} loss: 1 val_loss: {0.5 / epoch} BLEU score is 3")
    print("winnow: accuracy=0.95")
"""


@pytest.fixture
def quickstart(winnow):
    for name in ("train.py", "sweep.toml"):
        shutil.copy(ROOT / "examples/quickstart" / name, winnow.folder)
    return winnow


def test_the_readmes_session(quickstart):
    def steady(text):
        lines = re.sub(r"in [\d.m ]+s:|\d+ at once", "", text).splitlines()
        return [line for line in lines if not re.match(r"\d+/\d+ done", line)]

    [session] = blocks("README.md", "console")
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)+)", session, re.M)
    assert len(steps) == 3
    quickstart("run", "sweep.toml", "--trials", 1)  # as its first command leaves the folder
    for command, shown in steps:
        assert steady(quickstart.shell(command + " 2>&1").stdout) == steady(shown)


def test_the_quickstart_and_the_queries_on_it(quickstart):
    quickstart("run", "sweep.toml", "--trials", 4)
    quickstart("best", "--require", "accuracy > 0.9")
    [best] = quickstart.column("select max(accuracy) from results", "digits.winnow")
    [queries], [program] = blocks("docs/database.md", "sh"), blocks("docs/database.md", "python")
    assert quickstart.shell(queries).stdout.count(str(best)[:8]) >= 2
    quickstart.write("query.py", program)
    assert f"{best:.6f}" in quickstart.shell(f"{PYTHON} query.py").stdout


def test_the_function_of_the_python_page(winnow):
    winnow.write("train.py", blocks("docs/python.md", "python")[0])
    winnow.write("sweep.toml", blocks("docs/python.md", "toml")[0])
    winnow("run", "sweep.toml", "--set", f"python={PYTHON}")
    winnow("best", "--require", "accuracy > 0.95")


@pytest.fixture
def trainer(winnow):
    """A machine with two GPUs, and a train.py that prints what any of the pages looks for."""
    winnow.write("train.py", TRAINER)
    winnow.env["HF_TOKEN"] = "made up"
    (winnow.outside / "bin/python").symlink_to(PYTHON)
    gpus = [f'{{ id = "{i}", model = "A100", memory = "40GiB" }}' for i in range(2)]
    winnow.write("pool.toml", f"[[pool]]\ncpus = 8\nmemory = '64GiB'\ngpus = [{', '.join(gpus)}]")
    return winnow


def test_the_wandb_file_of_the_migrating_page(trainer):
    trainer.write("sweep.yaml", blocks("docs/migrating.md", "yaml")[0])
    planned = trainer.shell(blocks("docs/migrating.md", "sh")[0]).stdout
    assert "50 trials chosen by gp" in planned and trainer("plan", "sweep.toml").stdout == planned
    trainer("run", "sweep.yaml", "--trials", 3)
    trainer("best", "--require", "val_loss == 0.25")


def sweep_files():
    tested_apart = ("python", "clusters", "tutorial", "recipes")
    pages = [page for page in PAGES if page.stem not in tested_apart]
    found = [pytest.param(text, id=page.stem) for page in pages for text in blocks(page, "toml")]
    return [*found, pytest.param((ROOT / "configs/sweep.toml").read_text(), id="init")]


@pytest.mark.parametrize("text", sweep_files())
def test_every_sweep_file_runs(trainer, text):
    trainer.write("sweep.toml", text)
    said = trainer("run", "sweep.toml", "--pool", "pool.toml", "--trials", 4).stderr
    assert not re.search("warning: |failed", said)
    assert "completed" in trainer.column("select state from trials")


def test_the_sweep_file_of_the_clusters_page(trainer, ssh):
    [text] = blocks("docs/clusters.md", "toml")
    trainer.write("sweep.toml", text.replace("gpu1", "node1").replace("gpu2", "node2"))
    venv = "pool.setup=mkdir -p ~/venv/bin; : >~/venv/bin/activate; . ~/venv/bin/activate"
    trainer("run", "sweep.toml", "--set", venv)
    assert trainer.column("select state from trials") == ["completed"] * 3


def test_the_example_in_each_commands_help(trainer):
    def example(command):
        return trainer(command, "--help").stdout.partition("Example:")[2].strip()

    commands = re.findall(r"^  ([a-z]+) ", trainer("--help").stdout, re.M)
    trainer.write("sweep.yaml", blocks("docs/migrating.md", "yaml")[0])
    (trainer.outside / ".config/fish/completions").mkdir(parents=True)
    for command in sorted(commands, key=lambda name: name not in ("run", "init")):
        assert f"winnow {command}" in example(command)
        if command == "compare":
            shutil.copytree(trainer.folder / "sweep.winnow", trainer.folder / "old.winnow")
        said = trainer.shell(example(command), code=int(command == "apply")).stderr
        assert command != "apply" or "is not running" in said
        shutil.rmtree(trainer.folder / "old.winnow", ignore_errors=True)


def test_the_commands_of_the_steering_page(trainer):
    trainer.write("train.py", f"import os; os.system('{WAIT}')\n{TRAINER}")
    trainer.write("sweep.toml", blocks("docs/steering.md", "toml")[0])
    *steering, wait = blocks("docs/steering.md", "sh")[0].splitlines()
    with trainer.gate():
        trainer.shell("\n".join(steering))
    assert "13 completed" in trainer.shell(wait).stderr
    assert json.loads(trainer.lines("best.json")[0])["event"] == "best"
    until(lambda: "13 completed" in "".join(trainer.lines("sweep.winnow/logs/hooks.log")))


def test_every_pool_template_plans(winnow):
    pools = sorted((ROOT / "configs").glob("*-pool.toml"))
    assert len(pools) == 4
    for pool in pools:
        assert winnow.json("plan", ROOT / "configs/sweep.toml", "--json", "--pool", pool)["trials"]


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((.*?)\)", page.read_text())
        ):
            if path.startswith("https:"):
                continue
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings
                ], anchor


def test_the_architecture_page_names_real_files_and_every_folder():
    page = (ROOT / "docs/architecture.md").read_text()
    for path in re.findall(r"`(\w+/[\w./]+)`", page):
        assert (ROOT / path).exists() or (ROOT / "src" / path).exists(), path
    assert [
        one for one in (ROOT / "src").glob("*/") if one.is_dir() and f"`{one.name}`" not in page
    ] == []


def test_every_flag_is_documented(winnow):
    page = (ROOT / "docs/commands.md").read_text()
    commands = re.findall(r"^  ([a-z]+) ", winnow("--help").stdout, re.M)
    assert len(commands) >= 11
    for command in commands:
        assert re.search(rf"^\| `{command}[ `]", page, re.M)
        for flag in re.findall(r"^  (?:-\w,)?(--[a-z-]+)", winnow(command, "--help").stdout, re.M):
            assert flag in page or flag == "--help"


def ci_sweep(winnow, accuracy):
    winnow.sweep(
        f"[ -e go ] || sleep 1000; echo winnow: accuracy={accuracy}",
        "objective = { metric = 'accuracy', goal = 'max' }",
    )


def test_the_github_job(winnow):
    steps = yaml.safe_load((ROOT / "examples/ci/github-actions.yml").read_text())["jobs"]["sweep"]
    run, _, check = [step["run"] for step in steps["steps"] if "run" in step]
    winnow.env["GITHUB_OUTPUT"] = "output"
    ci_sweep(winnow, 0.96)
    winnow.shell(run.replace("50m", "1s"))
    winnow.write("go", "")
    winnow.shell(run)
    assert winnow.lines("output") == ["code=75", "code=0"]
    winnow.shell(check)


@pytest.mark.parametrize("name", ["github-actions", "gitlab-ci"])
def test_a_cancelled_job_stops_winnow_before_it_saves(winnow, name):
    recipe = yaml.safe_load((ROOT / f"examples/ci/{name}.yml").read_text())
    if name == "gitlab-ci":
        run, stop = recipe["sweep"]["script"][0], recipe["sweep"]["after_script"][0]
        winnow.shell(stop)
    else:
        first, second, save = recipe["jobs"]["sweep"]["steps"][2:5]
        assert "cache/save" in save["uses"] and second["if"] == save["if"]
        run, stop = first["run"], second["run"]
    ci_sweep(winnow, 0.96)
    shell = winnow.start(under=["bash", "-c", run + "\n:"])
    winnow.status_when(lambda status: status["counts"]["running"] == 1)
    shell.kill()
    winnow.shell(stop)
    assert not winnow.json("status", "--json")["alive"]
    assert not (winnow.folder / "sweep.winnow/sweep.db-wal").exists()


def test_the_gitlab_job(winnow):
    job = yaml.safe_load((ROOT / "examples/ci/gitlab-ci.yml").read_text())["sweep"]
    script = "\n".join(job["script"])
    ci_sweep(winnow, 0.94)
    winnow.shell(script.replace("50m", "1s"), code=job["allow_failure"]["exit_codes"])
    assert (winnow.folder / job["cache"]["paths"][0] / "sweep.db").exists()
    winnow.write("go", "")
    assert "does not hold" in winnow.shell(script, code=1).stderr


def test_the_commands_of_the_report_page(winnow):
    winnow("run", "-px=1..9", "--minimize", "loss", "--", "echo", "loss={x}")
    winnow("run", "-px=3", "--minimize", "loss", "--dir", "old.winnow", "--", "echo", "loss={x}")
    *alone, both = blocks("docs/report.md", "sh")
    assert "sweep.winnow is ahead of old.winnow by 2" in winnow.shell(both).stdout
    shutil.rmtree(winnow.folder / "old.winnow")
    output = winnow.shell("".join(alone)).stdout
    assert re.search(r"loss +x +1$", output, re.M) and (winnow.folder / "report.html").exists()
