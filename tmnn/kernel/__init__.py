"""Running any stack automaton at native speed. Only `direct` knows of machines, and nothing of networks.

`transitions` says what an automaton is. `table` cuts its transitions into edges that each pop one symbol,
`native.c` follows those edges, and `walk` is one run. `pure_python` stands in for `native.c`
where there was no compiler. `search` and `controls` try all the paths of an automaton that guesses, and
`pushdown` decides one that has a single stack.
"""

import os
from contextlib import suppress
from pkgutil import extend_path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tmnn.kernel.pure_python import Kernel

# As in `tmnn/__init__.py`: in a clone, the built kernel lies in the installed copy of this folder.
__path__ = extend_path(__path__, __name__)


def chosen_kernel() -> "type[Kernel]":
    """The native kernel, unless it was not built or `TMNN_PURE_PYTHON` turns it off."""
    if os.environ.get("TMNN_PURE_PYTHON", "") in ("", "0"):
        with suppress(ImportError):
            from tmnn.kernel import native

            return native.Kernel

    from tmnn.kernel import pure_python

    return pure_python.Kernel


def kernel_name() -> str:
    return "native" if chosen_kernel().__module__.endswith("native") else "pure Python"
