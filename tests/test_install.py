"""The wheel holds the whole project, and works from anywhere. Building and installing it need pip's index."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from importlib.util import find_spec
from pathlib import Path

import numpy
import pytest

ROOT = Path(__file__).parents[1]
SHIPPED = {"tmnn": "tmnn", "grammars": "tmnn/grammars", "machines": "tmnn/machines"}


def call(*command, cwd, **variables):
    done = subprocess.run(
        command,
        cwd=cwd,
        env=os.environ | {"TMNN_PURE_PYTHON": ""} | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def sources():
    """The files that git tracks or, outside a clone, all that are there."""
    wanted = ["pyproject.toml", "README.md", *SHIPPED]
    if (ROOT / ".git").exists():
        paths = [ROOT / name for name in call("git", "ls-files", *wanted, cwd=ROOT).splitlines()]
    else:
        paths = [path for name in wanted for path in [ROOT / name, *ROOT.glob(f"{name}/**/*")]]
    return [
        path.relative_to(ROOT)
        for path in paths
        if path.is_file() and path.suffix not in (".pyc", ".so", ".pyd")
    ]


@pytest.mark.parametrize("compiler", [True, False], ids=["with a compiler", "without one"])
def test_the_wheel_is_complete_and_works_from_another_folder(sources, tmp_path, compiler):
    if compiler and not find_spec("tmnn.kernel.native"):
        pytest.skip("there was no compiler to build the kernel")
    copy, environment, elsewhere = tmp_path / "copy", tmp_path / "environment", tmp_path / "elsewhere"
    for path in sources:
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, copy / path)
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    call(
        *pip,
        "wheel",
        "--no-deps",
        *([] if compiler else ["--no-build-isolation"]),
        "--wheel-dir",
        tmp_path,
        copy,
        cwd=tmp_path,
        **({} if compiler else {"CC": "no-such-compiler"}),
    )
    shutil.rmtree(copy / "build")
    copy = copy.rename(tmp_path / "clone")

    (wheel,) = tmp_path.glob("*.whl")
    expected = {"/".join([SHIPPED[top], *rest]) for top, *rest in (path.parts for path in sources) if rest}
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if name.startswith("tmnn/")}
    built = {name for name in shipped if name.endswith((".so", ".pyd"))}
    assert (shipped - built, len(built)) == (expected, 1 if compiler else 0)

    venv.create(environment, symlinks=True)
    elsewhere.mkdir()
    # That the wheel names all that it needs is shown once. The other install borrows this Python's packages.
    alone = [] if compiler else ["--no-deps"]
    call(*pip, "--python", environment, "install", "--no-compile", *alone, wheel, cwd=elsewhere)
    if alone:
        (packages,) = environment.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(str(Path(numpy.__file__).parents[1]))
    tmnn = environment / "bin" / "tmnn"
    call(tmnn, "compile", "increment", cwd=elsewhere)
    assert call(tmnn, "run", "increment.npz", "--input", "1011", cwd=elsewhere) == "1100\n"
    assert "[1]011" in call(tmnn, "trace", "increment.npz", "--input", "1011", cwd=elsewhere)
    assert f"kernel: {'native' if compiler else 'pure Python'}" in call(tmnn, "--version", cwd=elsewhere)
    assert call(tmnn, "run", "bb5", "--max-steps", "50000000", cwd=elsewhere).count("1") == 4098

    # Python started in the clone finds the sources first, which hold no machines, grammars or built kernel.
    lines = "import tmnn; print(tmnn.__file__, tmnn.run(tmnn.load_machine('increment'), '1011').output)"
    assert call(environment / "bin" / "python", "-c", lines, cwd=copy) == f"{copy}/tmnn/__init__.py 1100\n"
    version = call(environment / "bin" / "python", "-m", "tmnn", "--version", cwd=copy)
    assert f"kernel: {'native' if compiler else 'pure Python'}" in version
