"""Real libraries in forks, and imports after which a fork would go wrong."""

import importlib.util
import subprocess

import pytest

from functions import RUN, define, imports, losses
from harness import need

TWO_THREADS = "params.x = [1, 2]\nresources.cpus = 2\npool = [{ cpus = 4 }]"


def need_torch():
    need(importlib.util.find_spec("torch"), "PyTorch")


def assert_fresh(winnow, why):
    said = winnow(*RUN).stderr
    assert said.count(f"each trial imports train.py:objective anew, because its import {why}") == 1
    assert winnow.column("select state from trials") == ["completed"] * 2
    assert imports(winnow) == 3


@pytest.mark.parametrize("where", ["module", "function", "fresh"])
def test_generators_start_from_the_trials_seed(winnow, where):
    source = """
    def objective(params):
        import random, numpy
        seed = int(os.environ["WINNOW_SEED"])
        assert random.random() == random.Random(seed).random()
        drawn = numpy.random.rand()
        assert drawn == numpy.random.RandomState(seed).rand()
        return drawn
    """
    define(winnow, source if where == "function" else source + "import numpy", "search.repeats = 2")
    winnow(*RUN, "--set", f"fork={'false' if where == 'fresh' else 'true'}")
    assert len(set(losses(winnow)) - {None}) == 2


def test_numpy_and_scikit_learn_with_threads(winnow):
    define(
        winnow,
        """
        import numpy as np
        from sklearn.cluster import KMeans
        from sklearn.model_selection import cross_val_score
        from sklearn.svm import SVC

        data = np.random.rand(400, 400)
        gram = data @ data.T

        def objective(params):
            KMeans(2, n_init=1).fit(data @ gram)
            scores = cross_val_score(SVC(), data, np.arange(400) % 2, cv=2, n_jobs=params["x"])
            return {"loss": np.float32(0.5), "n": np.int64(len(scores)), "one": np.ones(1)}
        """,
        TWO_THREADS,
    )
    assert "warning" not in winnow(*RUN).stderr
    assert winnow.rows("select loss, n, one from results") == [(0.5, 2, 1)] * 2
    assert imports(winnow) == 1 and not winnow.processes()


def test_pytorch_with_a_data_loader(winnow):
    need_torch()
    define(
        winnow,
        """
        import torch

        rows = torch.utils.data.TensorDataset(torch.arange(8.0))

        def objective(params):
            own = torch.Generator().manual_seed(int(os.environ["WINNOW_SEED"]))
            assert torch.rand(1) == torch.rand(1, generator=own)
            torch.ones(1 << 20).sum()
            loader = torch.utils.data.DataLoader(rows, 4, num_workers=2, persistent_workers=True)
            for [batch] in loader:
                yield batch.sum() * torch.ones((), requires_grad=True)
        """,
        TWO_THREADS,
    )
    assert "warning" not in winnow(*RUN).stderr
    assert winnow.column("select value from metrics order by trial_id, step") == [6, 22] * 2
    assert imports(winnow) == 1 and not winnow.processes()
    assert "Error" not in winnow("logs", "-t", 1).stdout


@pytest.mark.parametrize(
    "work",
    [
        "import torch; work = lambda: torch.ones(1 << 20).sum()",
        "import numpy, sklearn.cluster as c; work = lambda: c.k_means(numpy.eye(600), 2, n_init=1)",
    ],
    ids=["pytorch", "scikit-learn"],
)
def test_an_openmp_team(winnow, work):
    need_torch()
    define(winnow, f"{work}\nwork()\ndef objective(params): work(); return 1", TWO_THREADS)
    assert_fresh(winnow, "starts an OpenMP team")


def test_cuda_once_it_is_started(winnow):
    """With a stand-in for the driver's library, which answers as its reference says."""
    source = """static int state = 3; /* CUDA_ERROR_NOT_INITIALIZED */
int cuInit(unsigned flags) { return state = 0; }
int cuDeviceGetCount(int* count) { *count = 1; return state; }"""
    library = winnow.outside / "libcuda.so.1"
    subprocess.run(
        ["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=source, text=True, check=True
    )
    loaded = f"import ctypes; cuda = ctypes.CDLL('{library}')\ndef objective(params): return 1\n"
    define(winnow, loaded, "params.x = [1, 2]")
    winnow(*RUN)
    assert imports(winnow) == 1
    winnow.shell("rm -r imports sweep.winnow")
    define(winnow, loaded + "cuda.cuInit(0)", "params.x = [1, 2]")
    assert_fresh(winnow, "starts CUDA")


@pytest.mark.parametrize(
    "source, why",
    [
        (
            "import concurrent.futures as c; pool = c.ThreadPoolExecutor(1); pool.submit(int)\n"
            "def objective(params): return pool.submit(lambda: params['x']).result()",
            "starts the thread 'ThreadPoolExecutor-0_0'",
        ),
        (
            "import socket; server = socket.create_server(('127.0.0.1', 0))\n"
            "client = socket.create_connection(server.getsockname())\n"
            "def objective(params): return params['x']",
            "keeps a network connection open",
        ),
        ("X = os.environ['X']\ndef objective(params): return int(X)", "reads X, which differs"),
        (
            "N = os.getenv('WINNOW_TRIAL', 0)\ndef objective(params): return int(N)",
            "reads WINNOW_TRIAL, which differs",
        ),
    ],
    ids=["thread", "connection", "entry", "variable"],
)
def test_other_imports_that_forks_cannot_share(winnow, source, why):
    define(winnow, source, "params.x = [1, 2]\nenv.X = '{x}'")
    assert_fresh(winnow, why)
    assert losses(winnow) == [1, 2]
