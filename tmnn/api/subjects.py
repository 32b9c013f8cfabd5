"""What the API's functions take: a machine or a network."""

import os
from typing import TYPE_CHECKING, TypeAlias

from tmnn.levels.network import Network

if TYPE_CHECKING:
    from tmnn.levels.machine import Machine
    from tmnn.levels.pda import Pda

Subject: TypeAlias = "Network | Machine | Pda"


def require_loaded(subject: object) -> None:
    if isinstance(subject, str | os.PathLike):
        raise TypeError(f"{subject!r} is a name: pass what tmnn.load_machine or tmnn.load_net returns for it")
