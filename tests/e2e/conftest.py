import pytest

from harness import Winnow


def pytest_addoption(parser):
    parser.addoption("--kills", type=int, default=20, help="kills in the crash test")
    parser.addoption("--kill-seed", type=int, default=1)


@pytest.fixture
def winnow(tmp_path):
    folder = tmp_path / "my projét"  # every test runs in a path with a space and an accent
    folder.mkdir()
    harness = Winnow(folder, tmp_path)
    yield harness
    harness.clean_up()
