"""winnow's samplers, through the `suggest` program."""

import json
import subprocess


def toml_of(space):
    lines = []
    for name, spec in space.items():
        keys = dict(spec)
        if "when" in keys:
            parent, values = keys["when"]
            keys["when"] = f"{parent} in ({', '.join(map(repr, values))})"
        pairs = ", ".join(f"{key} = {json.dumps(value)}" for key, value in keys.items())
        lines.append(f"params.{name} = {{ {pairs} }}")
    return lines


class Winnow:
    def __init__(self, program):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True)
        self.asked = 0

    def say(self, *words):
        print(*words, file=self.process.stdin)

    def hear(self, *words):
        self.say(*words)
        self.process.stdin.flush()
        return self.process.stdout.readline()

    def start(self, sampler, space, seed, trials, more=(), objectives=1):
        aims = ", ".join(f"{{ metric = 'y{i}', goal = 'min' }}" for i in range(objectives))
        search = f"search = {{ sampler = '{sampler}', seed = {seed}, trials = {trials} }}"
        self.say(
            "new",
            ";".join(["command = 'x'", f"objective = [{aims}]", search, *more, *toml_of(space)]),
        )
        self.asked = 0
        return self

    def ask(self):
        self.asked += 1
        return self.asked - 1, json.loads(self.hear("ask"))

    def tell(self, ticket, *values):
        self.say("tell", ticket, *values)

    def recall(self, point, value):
        self.say("recall", value, json.dumps(point, separators=(",", ":")))

    def is_stopped(self, ticket, step, value):
        return self.hear("report", ticket, step, value) == "stop\n"

    def seconds(self):
        return float(self.hear("time"))
