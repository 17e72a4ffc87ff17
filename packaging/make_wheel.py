"""Makes the wheel: the static binary, the man page, the completions and the Python API.

usage: make_wheel.py PREFIX ARCHITECTURE OUTPUT_FOLDER

PREFIX holds what `cmake --install` has put there. This is also pip's build backend, which first
builds that with CMake, with any options in CMAKE_ARGS.
"""

import base64
import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Dict, List, Optional

ROOT = Path(__file__).resolve().parents[1]
NAME = "winnow_tune"
YEAR_1980 = 315532800  # A zip file has no earlier dates.
METADATA = """Metadata-Version: 2.1
Name: winnow-tune
Version: {version}
Summary: Hyperparameter sweeps for scripts that you do not want to change
Requires-Python: >=3.8
Classifier: Operating System :: POSIX :: Linux
Classifier: Typing :: Typed
Provides-Extra: notebook
Requires-Dist: cloudpickle; extra == "notebook"
Provides-Extra: pandas
Requires-Dist: pandas; extra == "pandas"
Description-Content-Type: text/markdown

"""


def make_wheel(prefix: Path, architecture: str, output: Path) -> str:
    """Returns the wheel's name."""
    version = re.findall(r"project\(winnow VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
    # The binary is static, so it needs neither C library.
    systems = ["manylinux2014", "manylinux_2_17", "musllinux_1_1"]
    platforms = [f"{system}_{architecture}" for system in systems]
    data, info = f"{NAME}-{version}.data", f"{NAME}-{version}.dist-info"
    api, share, doc = ROOT / "src/api", prefix / "share", prefix / "share/doc/winnow"

    paths = {f"{data}/scripts/winnow": prefix / "bin/winnow"}
    paths.update((str(one.relative_to(api)), one) for one in sorted(api.glob("winnow/*.py")))
    paths["winnow/py.typed"] = api / "winnow/py.typed"
    for one in sorted(share.rglob("*")):
        if one.is_file() and doc not in one.parents:
            paths[f"{data}/data/share/{one.relative_to(share)}"] = one
    for one in [ROOT / "packaging/copyright", *sorted(doc.glob("third-party/*"))]:
        paths[f"{info}/licenses/{'third-party/' * (doc in one.parents)}{one.name}"] = one
    files: Dict[str, bytes] = {name: path.read_bytes() for name, path in paths.items()}
    readme = (ROOT / "README.md").read_bytes()
    files[f"{info}/METADATA"] = METADATA.format(version=version).encode() + readme
    tags = "".join(f"Tag: py3-none-{one}\n" for one in platforms)
    header = "Wheel-Version: 1.0\nGenerator: winnow\nRoot-Is-Purelib: false\n"
    files[f"{info}/WHEEL"] = (header + tags).encode()
    record = [f"{name},sha256={_digest(one)},{len(one)}\n" for name, one in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()

    wheel = f"{NAME}-{version}-py3-none-{'.'.join(platforms)}.whl"
    date = time.gmtime(max(int(os.environ.get("SOURCE_DATE_EPOCH", 0)), YEAR_1980))
    with zipfile.ZipFile(output / wheel, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, date[:6])
            entry.external_attr = (0o100755 if "/scripts/" in name else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return wheel


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: Optional[str] = None
) -> str:
    if not shutil.which("cmake"):
        sys.exit("building winnow needs CMake and the libraries that docs/development.md names")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "winnow"
    options: List[str] = ["-GNinja"] if shutil.which("ninja") else []
    if (boost := cache / "libboost1.81-dev/usr/include").is_dir():  # packaging/dev put it there.
        options += ["-DBoost_NO_BOOST_CMAKE=ON", f"-DBoost_INCLUDE_DIR={boost}"]
    if shutil.which("ccache"):
        options.append("-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    options += shlex.split(os.environ.get("CMAKE_ARGS", ""))
    env = {"CCACHE_DIR": str(cache / "ccache"), **os.environ, "CCACHE_BASEDIR": str(ROOT)}
    # The compiler's cache knows paths from the build folder, so that lies in the checkout too.
    with tempfile.TemporaryDirectory(prefix="build-", dir=ROOT) as build:
        prefix = Path(build, "prefix")
        jobs = str(len(os.sched_getaffinity(0)))
        for step in (
            ["-S", str(ROOT), "-B", build, *options],
            ["--build", build, "--parallel", jobs],
            ["--install", build, "--prefix", str(prefix), "--strip"],
        ):
            subprocess.run(["cmake", *step], env=env, check=True)
        return make_wheel(prefix, platform.machine(), Path(wheel_directory))


if __name__ == "__main__":
    print(Path(sys.argv[3], make_wheel(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))))
