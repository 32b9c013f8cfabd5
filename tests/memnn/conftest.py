import pytest

from tmnn.cli.main import main


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A model of the simulated world, trained for a quarter of the default time."""
    folder = tmp_path_factory.mktemp("memnn")
    assert main(["memnn", "world", "-o", str(folder / "world.txt")]) == 0
    paths = [str(folder / "world.txt"), "-o", str(folder / "model.npz")]
    assert main(["memnn", "train", *paths, "--updates", "750"]) == 0
    return folder / "model.npz"
