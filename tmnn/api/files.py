"""Loading and saving."""

import os
from typing import Any

from tmnn.api.returning import Snap, read_weights, returned
from tmnn.api.subjects import Compiled, as_model, require_compiled
from tmnn.formats.files import StrPath, read_file, write_file
from tmnn.formats.folders import is_model_folder
from tmnn.formats.sources import find_source
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda
from tmnn.targets.table import Build, read_folder


def load_machine(
    source: StrPath, *, format: str | None = None, accept_by: str | None = None
) -> Machine | Pda:
    """Read a file, a bundled machine such as "increment", or a string such as "1RB1LB_1LA1RZ"."""
    return find_source(source).machine(format, accept_by)


def load_net(path: StrPath, *, snap: Snap = None) -> Network | Any:
    """Read a network or another target's model: a weight file, or an exported `.safetensors` file or folder.

    `snap`, such as "1/64", rounds the weights to its multiples.
    """
    if is_model_folder(path):
        return returned(read_folder(os.fspath(path)), snap)
    return returned(read_weights(read_file(path), os.fspath(path), snap), snap)


def save_net(net: Compiled, path: StrPath) -> None:
    """Write a weight file. If that fails, what was at `path` stays whole."""
    require_compiled(net)
    write_file(path, as_model(net, Build()).to_bytes())
