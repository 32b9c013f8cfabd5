"""A model may be a folder, as Hugging Face has them. Its `config.json` then holds tmnn's metadata."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from tmnn.diagnostics import TmnnError
from tmnn.model.files import StrPath, decode, read_file, require_writable, write_file
from tmnn.model.json_values import Meta

CONFIG, KEY = "config.json", "tmnn"


def is_model_folder(path: StrPath) -> bool:
    return os.path.isfile(Path(path, CONFIG))  # noqa: PTH113 (this never raises)


def is_exported_folder(path: StrPath) -> bool:
    """Whether tmnn wrote this folder, which shows in a key of its `config.json`."""
    try:
        return is_model_folder(path) and KEY in read_json(Path(path, CONFIG)).members()
    except TmnnError:
        return False


def read_json(path: Path) -> Meta:
    try:
        return Meta(json.loads(decode(read_file(path), str(path))), path.stem)
    except (ValueError, RecursionError) as error:
        raise TmnnError(f"{path} is not JSON ({error})") from None


def target_of_folder(path: StrPath) -> str:
    """The target that an exported folder's `config.json` names."""
    from tmnn.model.archives import blamed_on  # It loads numpy, which finding a machine must not.

    config = read_json(Path(path, CONFIG))
    with blamed_on(str(path)):
        if KEY not in config.members():
            hint = "tmnn takes back only the folders that `tmnn export` wrote"
            raise TmnnError(f"its {CONFIG} has no key `{KEY}`", hint)
        return config[KEY]["target"].text()


def write_folder(path: StrPath, files: Mapping[str, bytes]) -> None:
    """All files are written aside and then moved in. Only an earlier export is ever overwritten."""
    folder = Path(os.path.realpath(path))
    draft = folder.parent / f".tmnn-{os.urandom(8).hex()}.tmp"
    try:
        if folder.exists():
            _require_replaceable(path, files)
        draft.mkdir()
        for name, data in files.items():
            write_file(draft / name, data)
        if folder.exists():
            for name in files:
                (draft / name).replace(folder / name)
        else:
            draft.rename(folder)
    except OSError as error:
        raise TmnnError(f"cannot write {path}: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _require_replaceable(path: StrPath, files: Mapping[str, bytes]) -> None:
    """Refuse to write these files into `path` if that would replace a foreign or a read-only file."""
    if not Path(path).is_dir():
        raise TmnnError(f"cannot write the folder {path}: a file has that name", "name another")
    taken = [name for name in files if os.path.lexists(Path(path, name))]
    if taken and not is_exported_folder(path):
        raise TmnnError(f"{path} has a {taken[0]} that tmnn did not write", "name a new folder")
    for name in taken:
        require_writable(Path(path, name))
