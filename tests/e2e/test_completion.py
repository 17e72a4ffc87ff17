"""The completion scripts in real shells, and the man page."""

import re

import pytest

from harness import until
from terminal import Tmux

SHELLS = {
    "bash": "source <(winnow completion bash)",
    "bash from its folder": (
        "winnow completion bash >winnow; mkdir completions; mv winnow completions; "
        "BASH_COMPLETION_USER_DIR=.; . /usr/share/bash-completion/bash_completion"
    ),
    "zsh": "autoload compinit; compinit -D; source <(winnow completion zsh)",
    "zsh from its folder": (
        "winnow completion zsh >_winnow; fpath+=($PWD); autoload compinit; compinit -D -u"
    ),
    "fish": "set fish_autosuggestion_enabled 0; winnow completion fish | source",
}
CASES = {
    "disc\t": "discard",
    "--ver\t": "--version",
    "best --form\tj\t": "best --format json",
    "trials --format=c\t": "trials --format csv",
    "run exa\t--sampler t\t": "run example.toml --sampler tpe",
    "run --pool exa\t--retr\t": "run --pool example.toml --retry-failed",
    "run --trials exa\t": "run --trials exa",
    "run -- cat exa\t": "run -- cat example.toml",
    "stop --retr\t": "stop --retr",
    "completion z\t": "completion zsh",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(winnow, shell):
    winnow.write("example.toml", "")
    tmux = Tmux(winnow)
    start = {"bash": "bash --norc", "zsh": "zsh -f", "fish": "fish --no-config"}[shell.split()[0]]
    tmux.type(f"exec {start}")
    tmux.type(f"{SHELLS[shell]}; echo 'is' ready")
    tmux.showing("is ready$")
    for number, (typed, expected) in enumerate(CASES.items()):
        tmux.type(f"winnow {typed} >typed-{number}\x01echo ")
        [line] = until(lambda: winnow.lines(f"typed-{number}"))
        assert line.replace("=", " ") == f"winnow {expected}"


def test_the_bash_script_passes_shellcheck(winnow):
    winnow.shell("winnow completion bash | shellcheck -")


def test_the_man_page_has_all_that_help_has(winnow):
    shown = winnow.shell("winnow manual | MANWIDTH=500 LC_ALL=C.UTF-8 man --warnings -l -")
    assert shown.stderr == ""
    for command in re.findall(r"^  ([a-z]+) ", winnow("--help").stdout, re.M):
        section = re.search(rf"^   {command}\n(.*?)^(   )?\S", shown.stdout, re.M | re.S)[1]
        flags, _, example = winnow(command, "--help").stdout.partition("Example:")
        assert f"winnow {command}" in example and example.strip() in section
        for flag in re.findall(r"^  (?:-\w,)?(--[a-z-]+)", flags, re.M):
            assert flag in section or flag == "--help"
