import pytest

from tmnn.cli.main import main


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A model of the simulated world, with no option given to either command."""
    folder = tmp_path_factory.mktemp("memnn")
    assert main(["memnn", "world", "-o", str(folder / "world.txt")]) == 0
    assert main(["memnn", "train", str(folder / "world.txt"), "-o", str(folder / "model.npz")]) == 0
    return folder / "model.npz"
