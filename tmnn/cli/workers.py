"""Where the work on many machines is done: in a process for each core, or on a Dask cluster.

A task carries all that it needs, so a worker reads no file. Only a few tasks for each worker are out at once,
and their results are taken in order, so a list of any length takes the same memory.
"""

import logging
import multiprocessing
import os
import pickle
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from hashlib import sha256
from itertools import chain
from multiprocessing.connection import Connection, wait
from pathlib import Path
from threading import Thread
from time import monotonic
from typing import Any, TypeAlias, cast

import tmnn
from tmnn.cli import arguments
from tmnn.cli.process import ENDING_SIGNALS, as_error
from tmnn.cli.terminal import note
from tmnn.diagnostics import TmnnError, needs_extra, quoted

# It waits for a call to end, and gives its result.
Waiter = Callable[[], Any]
# Both kinds `submit` a pickled call, and have a `count` of the calls that can run at once.
Workers: TypeAlias = "_Processes | _Cluster"

_TASKS_FOR_A_WORKER = 4
# Windows cannot wait for more processes than this at once.
_MOST_WORKERS_ON_WINDOWS = 61
_SECONDS_TO_CONNECT = 10
_KILLED = "a worker was killed or ran out of memory"
_UNREACHABLE = TmnnError("the workers can no longer be reached", "see whether the scheduler still runs")
_INSTALL_HINT = "install this version of tmnn on every worker, and restart them"


@contextmanager
def worker_pool(jobs: int | None, cluster: str | None, tasks: int = sys.maxsize) -> Iterator[Any]:
    """Start the workers that --jobs or --cluster asks for, and yield `_in_order` bound to them.

    `tasks` is how many there will be, if that is known, so that no more processes start than are needed.
    """
    if cluster is not None:
        # This raises only if the user typed --jobs too.
        arguments.refuse("--jobs", "to --cluster, which uses all of its workers")
    with closing(_Processes(worker_count(jobs, tasks)) if cluster is None else _Cluster(cluster)) as workers:
        yield partial(_in_order, workers)


def _in_order(workers: Workers, work: Callable[..., Any], tasks: Iterable[Any]) -> Iterator[Any]:
    """What `work` returns for each task, or the `TmnnError` that says why no worker gave a result.

    A None among the tasks says that the next may be long in coming, so all results are given first.
    """
    pending: deque[Waiter] = deque()
    for task in chain(tasks, [None]):
        if task is not None:
            pending.append(workers.submit(pickle.dumps(partial(work, task))))
        # The oldest result is awaited while too many tasks are out, or after a None while any are.
        while len(pending) >= (1 if task is None else _TASKS_FOR_A_WORKER * workers.count):
            yield pending.popleft()()


def worker_count(jobs: int | None, tasks: int) -> int:
    """How many processes to start: --jobs, or one for each core, but no more than there are tasks."""
    most = _MOST_WORKERS_ON_WINDOWS if sys.platform == "win32" else tasks
    return min(jobs or os.cpu_count() or 1, tasks, most)


def _run_call(call: bytes) -> Any:
    """Unpickle a function and call it. A failure is returned, so that it ends no worker."""
    try:
        return pickle.loads(call)()
    except Exception as error:
        return as_error(error)


class _Processes:
    """Processes of this computer, each with a pipe on which it takes one call at a time.

    `ProcessPoolExecutor` will not do. It waits for ever if it cannot start its threads, and when one worker
    is killed it fails every other task, so that one student's machine would cost a whole class its marks.
    """

    def __init__(self, count: int) -> None:
        """Processes start only as calls need them, up to `count`.

        A worker is known by our end of its pipe. `_running` has the future of each busy worker's call, and
        `_waiting` the calls that no worker has yet.
        """
        self.count = count
        self._processes: dict[Connection, multiprocessing.Process] = {}
        self._running: dict[Connection, Future[Any]] = {}
        self._waiting: deque[tuple[bytes, Future[Any]]] = deque()

    def submit(self, call: bytes) -> Waiter:
        """Queue a call. It starts now if a worker is free, or else while a result is awaited."""
        future: Future[Any] = Future()
        self._waiting.append((call, future))
        self._exchange(timeout=0)
        return partial(self._result, future)

    def _result(self, future: Future[Any]) -> Any:
        """Exchange calls and results with the workers until this future is done."""
        while not future.done():
            self._exchange(timeout=None)
        return future.result()

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)

    def _exchange(self, timeout: float | None) -> None:
        """Take the results that come in within the timeout, and hand waiting calls to the free workers."""
        for pipe in cast(list[Connection], wait(self._running, timeout)):
            try:
                result = pipe.recv()
            except (EOFError, OSError):
                self._end(pipe)
                hint = "lower --jobs, so that each has more" if self.count > 1 else "free some memory"
                result = TmnnError(_KILLED, hint)
            self._running.pop(pipe).set_result(result)
        while self._waiting and len(self._running) < self.count:
            idle = self._processes.keys() - self._running.keys()
            pipe = idle.pop() if idle else self._start()
            call, self._running[pipe] = self._waiting.popleft()
            # If the worker has died, that is reported when its result is awaited.
            with suppress(OSError):
                pipe.send_bytes(call)

    def _start(self) -> Connection:
        """Start one more worker, and give our end of its pipe."""
        ours, theirs = multiprocessing.Pipe()
        with theirs:
            (process := multiprocessing.Process(target=_serve, args=[theirs], daemon=True)).start()
        self._processes[ours] = process
        return ours

    def _end(self, pipe: Connection) -> None:
        (process := self._processes.pop(pipe)).kill()
        process.join()
        pipe.close()


def _serve(pipe: Connection) -> None:
    """The main loop of a local worker: receive a call, run it, and send back the result.

    The parent ends its workers itself, so a worker ignores Ctrl-C, and drops the parent's handlers of other
    signals. If the parent is killed outright, a thread notices that and ends the worker.
    """

    def end_with_the_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    # The work does not need this thread, so it goes on where the system allows no more threads.
    with suppress(RuntimeError):
        Thread(target=end_with_the_parent, daemon=True).start()
    while True:
        pipe.send(_run_call(pipe.recv_bytes()))


class _Cluster:
    """The workers of a Dask scheduler. Dask gives a lost worker's tasks to another."""

    def __init__(self, address: str) -> None:
        """Connect to the scheduler, and count its workers' threads."""
        with needs_extra("cluster"):
            from distributed import Client

        hint = "give the address that `dask scheduler` printed, such as tcp://HOST:8786"
        if not address.strip():
            raise TmnnError("--cluster is empty", hint)
        # Dask would log a lost scheduler with tracebacks, but each task that is lost with it says so.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError):
            raise TmnnError(f"no Dask scheduler answers at {quoted(address)}", hint) from None
        # With `pure=False`, Dask does not merge tasks that are equal.
        self._executor = self._client.get_executor(pure=False)
        self._threads, self._counted_at = sum(self._client.nthreads().values()), monotonic()
        if not self._threads:
            note("note: the cluster has no workers yet, so this waits for one")

    @property
    def count(self) -> int:
        """Workers come and go, so they are counted again each second."""
        if monotonic() > self._counted_at + 1:
            # If the scheduler is gone, the next result will show it.
            with suppress(Exception):
                self._threads = sum(self._client.nthreads().values())
            self._counted_at = monotonic()
        return max(1, self._threads)

    def submit(self, call: bytes) -> Waiter:
        """Send a pickled call to the cluster, and give a function that waits for its result.

        Dask waits for ever on a task that it cannot unpickle, so the task must name nothing of ours. It is
        `pickle.loads`, of bytes whose unpickling runs the call. If a worker lacks tmnn, the task then fails
        like any other.
        """
        task = pickle.dumps(_CallOnUnpickling(call))
        try:
            return partial(self._result, self._executor.submit(pickle.loads, task))
        except Exception:  # Dask has several for a scheduler that is gone.
            return lambda: _UNREACHABLE

    def _result(self, future: Future[Any]) -> Any:
        """Wait for a task. Each way in which Dask can lose one becomes an error with its remedy."""
        from distributed import KilledWorker

        try:
            return future.result()
        except KilledWorker:
            return TmnnError(_KILLED, "see the workers' logs, and raise their --memory-limit")
        except (CancelledError, OSError):
            return _UNREACHABLE
        except (ImportError, AttributeError):
            return TmnnError("a worker has no tmnn, or another version of it", _INSTALL_HINT)
        except Exception as error:
            return as_error(error)

    def close(self) -> None:
        self._client.close()


@dataclass
class _CallOnUnpickling:
    """To unpickle this is to run a call with `_run_if_same_version`."""

    call: bytes

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[str, bytes]]:
        return _run_if_same_version, (_source_digest(), self.call)


def _run_if_same_version(digest: str, call: bytes) -> Any:
    """Run the call if this worker's source has the sender's digest. A worker may join at any time."""
    if digest != _source_digest():
        return TmnnError("a worker has another version of tmnn", _INSTALL_HINT)
    return _run_call(call)


@cache
def _source_digest() -> str:
    """A hash of tmnn's Python files. Unlike the version's number, it tells any two commits apart."""
    root = Path(tmnn.__file__).parent
    # An editable install keeps these two folders outside the package, so they are left out to hash alike.
    data = {"grammars", "machines"}
    files = [path for path in root.rglob("*.py") if data.isdisjoint(path.relative_to(root).parts)]
    return sha256("\0".join(sorted(path.read_text("utf-8") for path in files)).encode()).hexdigest()
