"""Runs clang-tidy on every file of a build, skipping those that have passed with the same input.

A pass is remembered by a digest of the tool, its settings, the compile command, and the content of
every file that the compiler read. The checkout's path is left out, so checkouts share the cache.

usage: tidy.py BUILD_FOLDER CACHE_FOLDER
"""

import concurrent.futures
import functools
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parents[1]


def output_of(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


@functools.cache
def digest_of(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).digest()


def read_inputs(build: Path) -> dict[Path, list[Path]]:
    """What Ninja saw each source include when it last compiled it, the source itself first."""
    inputs = {}
    for record in output_of("ninja", "-C", build, "-t", "deps").split("\n\n"):
        files = [Path(os.path.normpath(build / line.strip())) for line in record.splitlines()[1:]]
        if files:
            inputs[files[0]] = files
    return inputs


def key_of(settings: str, command: str, files: list[Path]) -> str:
    digest = hashlib.sha256((settings + command.replace(str(ROOT), "")).encode())
    for file in files:
        digest.update(digest_of(file))
    return digest.hexdigest()


def passes(build: Path, source: Path, mark: Path) -> bool:
    done = subprocess.run(
        [TIDY, "-p", build, "--quiet", source], capture_output=True, text=True, check=False
    )
    if done.returncode == 0:
        mark.touch()
    else:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, cache: Path) -> int:
    cache.mkdir(parents=True, exist_ok=True)
    settings = (
        output_of(TIDY, "--version").split("Host CPU")[0] + (ROOT / ".clang-tidy").read_text()
    )
    inputs = read_inputs(build)
    marks = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        marks[source] = cache / key_of(settings, entry["command"], inputs[source])
    due = [source for source, mark in marks.items() if not mark.exists()]
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failed = list(pool.map(lambda source: passes(build, source, marks[source]), due)).count(
            False
        )
    print(f"clang-tidy: {len(marks)} files, {len(marks) - len(due)} unchanged, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), Path(sys.argv[2])))
