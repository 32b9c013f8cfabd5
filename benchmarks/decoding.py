"""Running an exported transformer in other programs, and what a machine's own rules say it should write."""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

import tmnn
from benchmarks.measure import scratch
from tmnn.machine.bundled import bundled_machines

_SECONDS_TO_START = 120
# This is the worst case for rounding: the latest writer is always only two tokens after a wrong one.
FLIPPER = "p _|0 -> 1 S p\np 1 -> 0 S p"


def quietly_on_one_thread() -> None:
    """Set up PyTorch and transformers for a measurement. Not every user of this module has them."""
    import torch
    import transformers

    torch.set_num_threads(1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def deterministic_machines() -> list[str]:
    """The bundled machines that a transformer can run: greedy decoding does not search for guesses."""
    return [name for name in bundled_machines() if not tmnn.load_machine(name).nondeterministic]


def steps_of(machine: Any) -> Iterator[tuple[str, str]]:
    """For a one-tape machine on a blank tape, the texts of each step's two tokens."""
    tape, state, cell = {}, machine.start, 1
    while True:
        read = tape.get(cell, machine.blank)
        rule = next((each for each in machine.rules_by_state[state] if read in each.reads[0]), None)
        if rule is None:
            return
        tape[cell], state = rule.writes[0] or read, rule.next
        yield f"⟨{cell}⟩", f"{tape[cell]}{rule.moves[0]}:{state} "
        cell += "LSR".index(rule.moves[0]) - 1


def shows(text: str, result: Any) -> bool:
    """Whether a generated text ends with this result's verdict and tape."""
    _, found, tape = text.rpartition(f"<{result.verdict}>")
    return bool(found) and tape.strip(result.blank) == result.output


@contextmanager
def llama_cpp(path: Path | str) -> Iterator[Callable[[str], dict[str, Any]]]:
    """Completes prompts, with llama.cpp's defaults and temperature 0.

    It takes `llama-server`, since on a busy machine `llama-completion` may exit before it has printed all.
    """
    with scratch() as folder:
        address = str(folder / "llama.sock")

        def ask(method: str, place: str, body: object = None) -> dict[str, Any]:
            connection = HTTPConnection("localhost")
            with socket.socket(socket.AF_UNIX) as connection.sock:
                connection.sock.connect(address)
                connection.request(method, place, body and json.dumps(body))
                return json.load(connection.getresponse())

        command = ["llama-server", "--model", str(path), "--host", address, "--threads", "1"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
            try:
                deadline = time.monotonic() + _SECONDS_TO_START
                while server.poll() is None and time.monotonic() < deadline:
                    with suppress(OSError):
                        if ask("GET", "/health").get("status") == "ok":
                            break
                    time.sleep(0.05)
                else:
                    raise RuntimeError(f"llama-server did not load {path}")
                yield lambda prompt: ask("POST", "/completion", {"prompt": prompt, "temperature": 0})
            finally:
                server.kill()
