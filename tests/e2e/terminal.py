"""A real terminal of 80 by 24, in tmux."""

import re
import shlex

from harness import until


class Tmux:
    def __init__(self, winnow):
        self.winnow = winnow
        winnow.env["LANG"] = "C.UTF-8"
        self("new-session -d -x 80 -y 24 'PS1=\"> \" bash --norc'")

    def __call__(self, words):
        return self.winnow.shell(f"tmux -u -S {self.winnow.outside}/tmux {words}").stdout

    def type(self, line):
        self(f"send-keys {shlex.quote(line)} Enter")

    def history(self):
        return self("capture-pane -p -J -S -")

    def showing(self, pattern, flags=""):
        def look():
            screen = self(f"capture-pane -p {flags}")
            return re.search(pattern, screen, re.M | re.S) and screen

        return until(look, repr(pattern))
