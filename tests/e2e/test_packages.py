"""Each way to install winnow, outside the checkout, and a sweep run from it by another user."""

import os
import re
import shutil
import subprocess
import tempfile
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


def test_cmake_install_from_a_clone(root):
    """It is configured like the checkout, so that the compiler's cache serves it."""
    clone = root / "clone"
    run("git", "clone", "-q", ROOT.as_uri(), clone)
    names = "Boost_NO_BOOST_CMAKE|Boost_INCLUDE_DIR|CMAKE_CXX_COMPILER_LAUNCHER|WINNOW_WERROR"
    settings = re.findall(rf"^(?:{names}):.*", (BUILD / "CMakeCache.txt").read_text(), re.M)
    env = {"CCACHE_DIR": str(CACHE / "ccache"), **os.environ, "CCACHE_BASEDIR": str(clone)}
    run("cmake", "-Bbuild", "-GNinja", *[f"-D{one}" for one in settings], cwd=clone, env=env)
    run("cmake", "--build", "build", "--parallel", 2, cwd=clone, env=env)
    run("cmake", "--install", "build", "--prefix", root / "prefix", cwd=clone)
    shutil.rmtree(clone)
    check_files(root / "prefix", UNPACKED)
    as_nobody = dict(user=NOBODY, group=NOBODY, extra_groups=[], cwd=root / "home")
    check_sweep(run("sh", "-c", SWEEP, env={"PATH": f"{root}/prefix/bin:/bin"}, **as_nobody))
