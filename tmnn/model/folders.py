"""A model may be a folder, as Hugging Face has them. Its `config.json` then holds tmnn's metadata."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from tmnn.diagnostics import TmnnError
from tmnn.model.files import StrPath, decode, os_errors_as, read_file, require_writable, write_file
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


def write_folder(path: StrPath, files: Mapping[str, bytes]) -> None:
    """Write files, given by name, into a folder that may exist already.

    They are all written to a temporary folder first, and only then moved in. A file is overwritten only in a
    folder that tmnn exported.
    """
    folder = Path(os.path.realpath(path))
    with os_errors_as(f"cannot write {path}"), TemporaryDirectory(".tmp", ".tmnn-", folder.parent) as aside:
        if folder.is_file():
            raise TmnnError(f"cannot write the folder {path}: a file has that name", "name another")
        for name in filter(lambda name: os.path.lexists(folder / name), files):
            if not is_exported_folder(path):
                raise TmnnError(f"{path} has a {name} that tmnn did not write", "name a new folder")
            require_writable(Path(path, name))
        (draft := Path(aside, "draft")).mkdir()
        for name, data in files.items():
            write_file(draft / name, data)
        if folder.exists():
            for name in files:
                (draft / name).replace(folder / name)
        else:
            draft.rename(folder)
