import signal

import pytest

import harness


def pytest_addoption(parser):
    parser.addoption("--build", default="build", help="the CMake build folder")
    parser.addoption("--no-skips", action="store_true", help="fail where a package is missing")
    parser.addoption("--gpu", help="a driver's manifest, to stand in for the newest lavapipe")


def pytest_configure(config):
    # A shell ignores SIGINT in background jobs, and the programs under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    harness.configure(*map(config.getoption, ("--build", "--no-skips", "--gpu")))


@pytest.fixture(scope="session", autouse=True)
def shared_folder(request, tmp_path_factory):
    """Holds what Bench.shared() keeps. Each worker of xdist has a subfolder of the run's folder."""
    own = tmp_path_factory.getbasetemp()
    is_worker = hasattr(request.config, "workerinput")
    harness.settings["shared"] = (own.parent if is_worker else own) / "shared"


@pytest.fixture(params=["system", "newest"])
def both(request, tmp_path):
    """Runs a test on the system's loader, lavapipe and validation layers, and then on the newest.
    """
    return harness.Bench(tmp_path, request.param)


@pytest.fixture
def system(tmp_path):
    return harness.Bench(tmp_path, "system")


@pytest.fixture
def newest(tmp_path):
    return harness.Bench(tmp_path, "newest")
