"""Loading and saving."""

import os

from tmnn.api.subjects import require_net
from tmnn.formats.files import StrPath, read_file, write_file
from tmnn.formats.sources import find_source
from tmnn.formats.weights import read_net, write_net
from tmnn.levels.machine import Machine
from tmnn.levels.network import Network
from tmnn.levels.pda import Pda


def load_machine(source: StrPath, *, format: str | None = None) -> Machine | Pda:
    """Read a file, a bundled machine such as "increment", or a string such as "1RB1LB_1LA1RZ"."""
    return find_source(source).machine(format)


def load_net(path: StrPath) -> Network:
    return read_net(read_file(path), os.fspath(path))


def save_net(net: Network, path: StrPath) -> None:
    """Write a weight file. If that fails, what was at `path` stays whole."""
    require_net(net)
    write_file(path, write_net(net))
