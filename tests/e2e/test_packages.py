"""Each way to install winnow, outside the checkout, and a sweep run from it by another user."""

import base64
import csv
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest

from harness import CACHE, ROOT, need

pytestmark = [pytest.mark.xdist_group("packages"), pytest.mark.static]

BUILD = ROOT / "build"
NOBODY = 65534
SWEEP = """set -e
winnow run -q -p x=3,1,2 --minimize loss -- sh -c 'echo winnow: loss={x} user=$(id -u)'
winnow report
winnow sql --format csv 'select min(loss), min(user), count(*) from results'"""
SCRIPT = """import winnow
def train(params):
    return abs(params["x"] - 2)
print(winnow.run(train, params={"x": [1, 2, 3]}, minimize="loss", name="api").best.params)
"""
EXTRAS = ["bash-completion/completions/winnow", "fish/vendor_completions.d/winnow.fish"]
EXTRAS += ["doc/winnow/docs/commands.md", "doc/winnow/examples/quickstart/sweep.toml"]
UNPACKED = [*EXTRAS, "man/man1/winnow.1", "zsh/site-functions/_winnow"]


def run(*argv, **options):
    done = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run(ROOT / "packaging/package", BUILD, folder)
    return folder


@pytest.fixture
def root():
    """Unlike pytest's own folders, every user can reach it."""
    need(os.geteuid() == 0, "root, to become another user")
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        (root / "home").mkdir()
        os.chown(root / "home", NOBODY, NOBODY)
        yield root


def check_files(prefix, names):
    assert [name for name in names if not (prefix / "share" / name).stat().st_size] == []


def check_sweep(output):
    assert output.splitlines()[-1] == f"1.0,{NOBODY}.0,3"


def sweep_in_busybox(root, path):
    """The root has no library, no /etc and no /tmp."""
    for name in ("bin", "proc", "dev"):
        (root / name).mkdir(exist_ok=True)
    shutil.copy("/bin/busybox", root / "bin")
    for name in ("sh", "id"):
        (root / "bin" / name).symlink_to("busybox")
    (root / "dev/null").touch()
    enter = f"""mount --rbind /proc proc && mount --bind /dev/null dev/null &&
        exec chroot --userspec={NOBODY}:{NOBODY} . /bin/sh -c "cd home; PATH={path}:/bin; $0" """
    env = {"PATH": "/usr/sbin:/usr/bin"}
    check_sweep(run("unshare", "--mount", "sh", "-c", enter, SWEEP, cwd=root, env=env))


def test_lintian_has_no_error_or_warning(packages):
    run("lintian", "--fail-on", "error,warning", *packages.glob("*.deb"))


def test_the_deb(packages, root):
    run("dpkg", f"--root={root}", "--log=/dev/null", "--install", *packages.glob("*.deb"))
    check_files(root / "usr", [*EXTRAS, "man/man1/winnow.1.gz", "zsh/vendor-completions/_winnow"])
    sweep_in_busybox(root, "/usr/bin")
    run("dpkg", f"--root={root}", "--log=/dev/null", "--purge", "winnow")
    assert not (root / "usr").exists()


def test_the_archive(packages, root):
    run("tar", "-C", root, "--strip-components=1", "-xf", *packages.glob("*.tar.gz"))
    check_files(root, [*UNPACKED, "doc/winnow/third-party/libsqlite3"])
    sweep_in_busybox(root, "/bin")


def settings_of_the_build(names):
    return re.findall(rf"^(?:{names}):.*", (BUILD / "CMakeCache.txt").read_text(), re.M)


def check_environment(root, prefix):
    """Runs sweeps from the shell and from a script, with nothing but that environment."""
    env = {"PATH": f"{prefix}/bin:/bin", "HOME": str(root / "home")}
    as_nobody = dict(user=NOBODY, group=NOBODY, extra_groups=[], cwd=root / "home", env=env)
    check_sweep(run("sh", "-c", SWEEP, **as_nobody))
    (root / "home/tune.py").write_text(SCRIPT)
    assert run("python3", "tune.py", **as_nobody) == "{'x': 2}\n"
    assert run("python3", "-m", "winnow", "--version", **as_nobody).startswith("winnow ")
    check_files(prefix, ["man/man1/winnow.1", "bash-completion/completions/winnow"])


@pytest.mark.parametrize(
    "script, prefix",
    [
        ("python3 -m venv env && env/bin/pip install --no-index *.whl", "env"),
        ("python3 -m pip install --user --break-system-packages --no-index *.whl", ".local"),
        ("./uv venv --offline env && ./uv pip install --offline -p env *.whl", "env"),
    ],
    ids=["pip", "pip-user", "uv"],
)
def test_the_wheel(packages, root, script, prefix):
    uv = CACHE / "uv/bin/uv"
    need(uv.exists(), "uv, which packaging/dev test installs with micromamba")
    for file in (uv, *packages.glob("winnow_tune-*.whl")):
        shutil.copy(file, root / "home")
    env = {"PATH": "/usr/bin:/bin", "HOME": str(root / "home")}
    run("sh", "-c", script, user=NOBODY, group=NOBODY, extra_groups=[], cwd=root / "home", env=env)
    check_environment(root, root / "home" / prefix)


def test_the_wheel_has_true_digests_notices_and_no_dependency(packages):
    with zipfile.ZipFile(*packages.glob("*.whl")) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    info = {name.partition(".dist-info/")[2]: content for name, content in files.items()}
    rows = list(csv.reader(info["RECORD"].decode().splitlines()))
    assert [row[0] for row in rows] == list(files)
    for name, digest, size in rows[:-1]:
        expected = base64.urlsafe_b64encode(hashlib.sha256(files[name]).digest()).rstrip(b"=")
        assert (digest, int(size)) == ("sha256=" + expected.decode(), len(files[name]))
    assert all(b"extra ==" in one for one in re.findall(rb"Requires-Dist.*", info["METADATA"]))
    assert info["licenses/third-party/libsqlite3"] and "winnow/py.typed" in files


def test_pip_builds_it_from_git(root):
    run("/usr/bin/python3", "-m", "venv", root / "env")
    options = " ".join(f"-D{one}" for one in settings_of_the_build("WINNOW_WERROR"))
    pip = [root / "env/bin/pip", "install", "--no-index", f"git+{ROOT.as_uri()}"]
    run(*pip, env={**os.environ, "CMAKE_ARGS": options})
    check_environment(root, root / "env")


def test_cmake_install_from_a_clone(root):
    """It is configured like the checkout, so that the compiler's cache serves it."""
    clone = root / "clone"
    run("git", "clone", "-q", ROOT.as_uri(), clone)
    names = "Boost_NO_BOOST_CMAKE|Boost_INCLUDE_DIR|CMAKE_CXX_COMPILER_LAUNCHER|WINNOW_WERROR"
    settings = settings_of_the_build(names)
    env = {"CCACHE_DIR": str(CACHE / "ccache"), **os.environ, "CCACHE_BASEDIR": str(clone)}
    run("cmake", "-Bbuild", "-GNinja", *[f"-D{one}" for one in settings], cwd=clone, env=env)
    run("cmake", "--build", "build", "--parallel", 2, cwd=clone, env=env)
    run("cmake", "--install", "build", "--prefix", root / "prefix", cwd=clone)
    shutil.rmtree(clone)
    check_files(root / "prefix", UNPACKED)
    as_nobody = dict(user=NOBODY, group=NOBODY, extra_groups=[], cwd=root / "home")
    check_sweep(run("sh", "-c", SWEEP, env={"PATH": f"{root}/prefix/bin:/bin"}, **as_nobody))
