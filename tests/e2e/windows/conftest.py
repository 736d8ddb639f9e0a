import pytest

from wine import Machine, WindowsBench


@pytest.fixture(scope="session")
def machine(tmp_path_factory):
    made = Machine(tmp_path_factory.mktemp("wine"), "user-loader")
    yield made
    made.shut_down()


@pytest.fixture
def folder(tmp_path):
    """Every test works in a folder whose name no single code page can hold."""
    made = tmp_path / "my shaders é шейдер 着色"
    made.mkdir()
    return made


@pytest.fixture
def windows(folder, machine):
    return WindowsBench(folder, machine)
