import pytest

from browser import Browser
from engines import Kubernetes, Slurm, Ssh
from harness import TOOLS, Winnow, need


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=20, help="kills in the crash test")
    parser.addoption("--kill-seed", type=int, default=1)


def pytest_configure(config):
    config.addinivalue_line(
        "markers", "static: needs the binary as it is shipped, not a sanitizer's"
    )
    config.addinivalue_line(
        "markers", "in_place: its trials leave their copies, to talk to the test through files"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs all that need Kubernetes, or Chromium, so that each starts only once."""
    for item in items:
        if "kubernetes" in item.fixturenames or "[kubernetes" in item.name:
            item.add_marker(pytest.mark.xdist_group("kubernetes"))
            item.add_marker(pytest.mark.static)
        if "browser" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("browser"))


@pytest.fixture
def winnow(tmp_path, request):
    # Each private copy links to what lies beside the project and three of its ancestors. At this
    # depth that leaves out the other tests' folders, so a test costs the same wherever it comes.
    outside = tmp_path / "a/b/c"
    folder = outside / "my projét"  # every test runs in a path with a space and an accent
    folder.mkdir(parents=True)
    harness = Winnow(folder, outside)
    harness.in_place = request.node.get_closest_marker("in_place") is not None
    yield harness
    harness.clean_up()


@pytest.fixture(scope="session")
def tools():
    need(TOOLS.exists(), "the Python tools that packaging/dev test installs with micromamba")
    return TOOLS


def for_one_test(engine, winnow):
    yield engine.serve(winnow)
    winnow.clean_up()
    engine.close()


@pytest.fixture
def ssh(winnow):
    yield from for_one_test(Ssh(), winnow)


@pytest.fixture
def slurm(winnow):
    yield from for_one_test(Slurm(), winnow)


@pytest.fixture(scope="session")
def cluster():
    engine = Kubernetes()
    yield engine
    engine.close()


@pytest.fixture
def kubernetes(winnow, cluster):
    yield cluster.serve(winnow)
    winnow.clean_up()
    cluster.clean_up()


@pytest.fixture(scope="session")
def chromium():
    browser = Browser()
    yield browser
    browser.driver.quit()


@pytest.fixture
def browser(chromium):
    yield chromium
    chromium.driver.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    chromium.check()
