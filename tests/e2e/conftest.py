import pytest

import harness


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the CMake build folder")
    parser.addoption("--no-skips", action="store_true", help="fail where a package is missing")


def pytest_configure(config):
    harness.configure(config.getoption("--build"), config.getoption("--no-skips"))


@pytest.fixture(params=["system", "newest"])
def both(request, tmp_path):
    """The system's loader, lavapipe and validation layers, and then the newest."""
    return harness.Bench(tmp_path, request.param)


@pytest.fixture
def system(tmp_path):
    return harness.Bench(tmp_path, "system")


@pytest.fixture
def newest(tmp_path):
    return harness.Bench(tmp_path, "newest")
