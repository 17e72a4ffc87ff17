"""Real OpenSSH, Slurm and Kubernetes in private namespaces, and running winnow beside them."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

from harness import CACHE, PATIENCE, ROOT, is_alive, kill, kill_together, need, stat_of, until

PATH = f"{CACHE}/kubernetes/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def is_agent(entry):
    return (entry / "comm").read_text() == "winnow\n"


def has_variable(entry, variable):
    return variable.encode() in (entry / "environ").read_bytes().split(b"\0")


def children_of(pid):
    return [int(one) for one in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def descends(pid, ancestor):
    """Looks upward, since a walk down the tree misses what gets a new parent meanwhile."""
    at = pid
    while at not in (0, ancestor):
        try:
            at = int(stat_of(at)[1])
        except OSError:
            if at == pid:
                return False
            at = pid
    return at == ancestor


class Engine:
    script = program = ""

    def __init__(self, **variables):
        need(os.geteuid() == 0, "root, to make namespaces")
        need(shutil.which(self.program, path=PATH), self.program)
        self.process = subprocess.Popen(
            [ROOT / "tests/engines" / self.script, "sh", "-c", "env; echo; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"PATH": PATH, "HOME": "/run", **variables},
            text=True,
        )
        lines = itertools.takewhile(str.strip, self.process.stdout)
        found = dict(line.rstrip("\n").partition("=")[::2] for line in lines)
        need(found, f"{self.script} to start")
        self.env = {name: found[name] for name in found if name not in ("HOME", "PWD", "_")}
        [self.init] = children_of(children_of(self.process.pid)[0])
        self.under = ("nsenter", "-t", str(self.init), "-m", "-n", "-p", "-u", "-i")
        self.files = Path(f"/proc/{self.init}/root/run/fixture")

    def close(self):
        self.process.communicate(timeout=PATIENCE)

    def __call__(self, *argv, **options):
        done = subprocess.run(
            [*self.under, *map(str, argv)],
            env=self.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **options,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def serve(self, winnow):
        """From now on the harness runs winnow beside this engine."""
        path = winnow.env["PATH"].split(":")
        winnow.env.update(self.env, PATH=":".join([*path[:2], self.env["PATH"]]))
        winnow.under = (*self.under, "env", "-C", winnow.folder)
        return self

    def find(self, matches):
        """The processes there for whose command line and folder in /proc that holds."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                line = (entry / "cmdline").read_text(errors="replace").replace("\0", " ")
                if matches(line, entry) and descends(int(entry.name), self.init):
                    found.append(int(entry.name))
        return found

    def agents(self, matches=lambda entry: True):
        """Remote agents and their keepers."""
        return self.find(lambda line, entry: "/winnow agent " in line and matches(entry))

    def trials(self):
        """Those that are waiting for the test."""
        return self.find(lambda line, entry: line == "sleep 1000 ")

    def pool(self, more=""):
        return f"[[pool]]\n{self.keys}\n{more}\n"


class Ssh(Engine):
    script, program = "with-sshd", "sshd"
    keys = "type = 'ssh'"

    def pool(self, more="", hosts=("node1", "node2")):
        return super().pool(f"hosts = {list(hosts)}\n{more}")

    def held(self):
        return self.agents()

    def sshd_of(self, host):
        network = (self.files.parent / "netns" / host).stat().st_ino
        [pid] = self.find(
            lambda line, entry: (entry / "ns/net").stat().st_ino == network
            and re.search(r"^NSpid:.*\t1$", (entry / "status").read_text(), re.M)
        )
        return pid

    def files_of(self, host):
        return Path(f"/proc/{self.sshd_of(host)}/root")

    def agents_on(self, host):
        """Without their keepers."""
        space = os.readlink(f"/proc/{self.sshd_of(host)}/ns/pid")
        return self.agents(lambda entry: os.readlink(entry / "ns/pid") == space and is_agent(entry))

    def kill_node(self, name):
        sshd = self.sshd_of(name)
        kill(sshd)
        until(lambda: not is_alive(sshd))

    def preempt(self, name):
        kill(*self.agents_on(name), signal=signal.SIGTERM)

    def start_node(self, name):
        self("/run/fixture/start-host", name[-1])

    def connections(self, name=""):
        """The ssh clients for that host. A driver's do not descend from the fixture's process 1."""
        inside = Path(f"/proc/{self.init}/ns/pid").readlink()
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                line = (entry / "cmdline").read_text(errors="replace")
                is_client = "bin/ssh\0-F" in line and f"\0--\0{name}" in line
                if is_client and (entry / "ns/pid").readlink() == inside:
                    found.append(int(entry.name))
        return found

    def partition(self, name):
        """Drops every packet between the driver and that host, until `heal`."""
        address = f"192.0.2.1{name[-1]}"
        rules = f"""table ip cut {{
            chain arriving {{ type filter hook input priority 0; ip saddr {address} drop; }}
            chain leaving {{ type filter hook output priority 0; ip daddr {address} drop; }}
        }}"""
        self("nft", "-f", "-", input=rules)

    def throttle(self, name, rate):
        """Of what that host sends."""
        limit = ("tbf", "rate", rate, "burst", "64k", "latency", "200ms")
        self("tc", "-n", name, "qdisc", "replace", "dev", "eth0", "root", *limit)

    def heal(self):
        self("nft", "delete", "table", "ip", "cut")


class Slurm(Engine):
    script, program = "with-slurm", "slurmctld"
    keys = "type = 'slurm'"
    size = "cpus = 4"
    room = 3

    def jobs(self, *flags):
        lines = self("squeue", "--noheader", "--format=%i|%j|%T|%N|%C|%m|%l", *flags).splitlines()
        names = ("id", "name", "state", "node", "cpus", "memory", "limit")
        return [dict(zip(names, line.split("|"))) for line in lines]

    def held(self):
        return [job for job in self.jobs() if job["name"].startswith("winnow")]

    def pending(self):
        return [job for job in self.held() if job["state"] == "PENDING"]

    def ever_started(self):
        return len([job for job in self.jobs("--states=all") if job["node"]])

    def kill_node(self, name):
        doomed = self.find(lambda line, entry: has_variable(entry, f"SLURMD_NODENAME={name}"))
        kill_together(doomed)

    def names(self):
        return {job["id"] for job in self.held()}

    def submit(self, *flags):
        return self("sbatch", "--parsable", "-o/dev/null", *flags, "--wrap=sleep 999").strip()

    def add_stranger(self):
        self.submit("--hold", "--job-name=stranger")

    def has_stranger(self):
        return bool(self.jobs("--name=stranger"))

    @contextlib.contextmanager
    def filled(self):
        job = self.submit("--nodes=3", "--exclusive")
        until(lambda: self.jobs("--states=running"))
        yield
        self("scancel", job)

    def preempt(self, name):
        self("scancel", f"--nodelist={name}")


class Kubernetes(Engine):
    """winnow acts as a user who has only the documented role, in a namespace of the test's own."""

    script, program = "with-kubernetes", "kubelet"
    keys = "type = 'kubernetes'\nimage = 'localhost/busybox:fixture'"
    # The node has two of these GPUs, however many CPUs this machine has.
    size = (
        "cpus = 0.01\ngpus = 1\n"
        "pod_template.spec.containers = [{ resources.limits = { 'example.com/gpu' = 1 } }]"
    )
    room = 2
    namespaces = 0

    def kubectl(self, *words, **options):
        return self("kubectl", f"--namespace={self.namespace}", *words, **options)

    def serve(self, winnow):
        self.namespaces += 1
        self.namespace = f"test{self.namespaces}"
        self.kubectl("create", "namespace", self.namespace)
        self.kubectl("apply", "-f", "-", input=(ROOT / "configs/kubernetes-role.yaml").read_text())
        self.kubectl("create", "rolebinding", "winnow", "--role=winnow", "--user=sweeper")
        until(lambda: self.kubectl("get", "serviceaccounts", "--output=name"), "a service account")
        config = json.loads(self.kubectl("config", "view", "--raw", "--output=json"))
        config["users"][0]["user"]["as"] = "sweeper"
        config["contexts"][0]["context"]["namespace"] = self.namespace
        (winnow.outside / "kubeconfig").write_text(json.dumps(config))
        super().serve(winnow)
        winnow.env["KUBECONFIG"] = str(winnow.outside / "kubeconfig")
        return self

    def clean_up(self):
        self.kubectl("delete", "pods", "--all", "--now")

    def pods(self):
        return json.loads(self.kubectl("get", "pods", "--output=json"))["items"]

    def held(self):
        return [pod for pod in self.pods() if pod["metadata"]["name"].startswith("winnow")]

    def pending(self):
        return [pod for pod in self.held() if "nodeName" not in pod["spec"]]

    def ever_started(self):
        flags = ("--field-selector=reason=Scheduled", "--output=name")
        return len(self.kubectl("get", "events", *flags).split())

    def kill_node(self, name):
        kill(
            *self.agents(lambda entry: is_agent(entry) and has_variable(entry, f"HOSTNAME={name}"))
        )

    def names(self):
        return {pod["metadata"]["name"] for pod in self.held()}

    def add_stranger(self):
        never = '--overrides={"spec": {"schedulerName": "none"}}'
        labels = "--labels=app.kubernetes.io/managed-by=winnow,winnow-run=winnow-000000000000"
        self.kubectl("run", "stranger", "--image=none", never, labels)

    def has_stranger(self):
        return "stranger" in self.kubectl("get", "pods")

    @contextlib.contextmanager
    def filled(self):
        self.kubectl("cordon", "node1")
        try:
            yield
        finally:
            self.kubectl("uncordon", "node1")

    def preempt(self, name):
        self.kubectl("delete", "pod", name, "--wait=false")
