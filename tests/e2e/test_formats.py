"""A sweep directory of every released format still opens, whole, and resumes."""

import json
import shutil
import subprocess

import pytest

from harness import ROOT

FIXTURES = sorted((ROOT / "tests/fixtures").glob("format-*"))


@pytest.fixture(params=FIXTURES, ids=lambda path: path.name)
def expected(winnow, request):
    shutil.copytree(request.param, winnow.folder, dirs_exist_ok=True)
    return json.loads((winnow.folder / "expected.json").read_text())


def test_the_current_format_has_a_fixture(winnow):
    winnow("run", "--", "true")
    assert FIXTURES[-1].name == f"format-{winnow.column('pragma user_version')[0]}"


def test_git_has_every_file_of_the_fixtures():
    """A sweep directory ignores its own files, so they take `git add --force`."""
    untracked = ["git", "ls-files", "--others", *FIXTURES]
    assert subprocess.check_output(untracked, cwd=ROOT, text=True) == ""


def test_every_view_gives_what_it_gave(winnow, expected):
    for view, rows in expected.items():
        found = winnow.json("sql", f"select * from {view}", "--format", "json")
        assert len(found) == len(rows)
        for row in rows:
            assert any(row.items() <= other.items() for other in found), (view, row)
    assert winnow.json("best", "--all", "--format", "json")[0]["params"] == {"x": 2, "id": "é b"}
    assert winnow("logs", "-t", 3, "--attempt", 1).stdout == "broken\n"


def test_it_compares_with_a_new_sweep(winnow, expected):
    winnow("run", "--dir", "new.winnow", "--", "true")
    old, _ = winnow.json("compare", "sweep", "new", "--json")
    counted = [row for row in expected["trials"] if row["state"] != "discarded"]
    assert old["trial_time_s"] == pytest.approx(sum(row["duration_s"] or 0 for row in counted))
    assert old["counts"]["completed"] == [row["state"] for row in counted].count("completed")


def test_an_upgraded_database_is_like_a_new_one(winnow, expected):
    winnow.write("go", "")
    layouts = []
    for directory in ("sweep.winnow", "new"):
        winnow("run", "sweep.toml", "--dir", directory, "-p", "x=1")
        columns = """select m.name, c.name from sqlite_master m, pragma_table_info(m.name) c
            where c.name not glob 'c[0-9]*'"""
        views = "select name, sql from sqlite_master where type <> 'table' and name <> 'results'"
        layouts.append({*winnow.rows(columns, directory), *winnow.rows(views, directory)})
    assert layouts[0] == layouts[1]


def test_it_resumes_without_repeating_a_result(winnow, expected):
    winnow.write("go", "")
    winnow.write("ran", "")
    run = ("run", "sweep.toml", "--set", "shared=['ran']")
    winnow(*run)
    assert sorted(winnow.lines("ran")) == ["1", "5 resumed", "6 resumed", "7"]
    winnow(*run, "-p", "x=1..8")  # revives the trial that an edit cancelled
    assert winnow.lines("ran")[4:] == ["8 resumed"]
