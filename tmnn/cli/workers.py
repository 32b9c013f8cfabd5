"""Where the work on many machines is done: in a process for each core, or on a Dask cluster.

A task carries all that it needs, so a worker reads no file. Only a few tasks for each worker are out at once,
and their results are taken in order, so a list of any length takes the same memory.
"""

import logging
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from threading import Thread
from time import monotonic
from typing import TypeVar

from tmnn.cli import arguments
from tmnn.cli.process import ENDING_SIGNALS
from tmnn.diagnostics import TmnnError, quoted, shorten
from tmnn.extras import needs_extra

T = TypeVar("T")
R = TypeVar("R")

_TASKS_FOR_A_WORKER = 4
# Windows cannot wait for more processes than this at once.
_MOST_WORKERS_ON_WINDOWS = 61
_SECONDS_TO_CONNECT = 10


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: Callable[[], int]

    def in_order(
        self, work: Callable[[T], R], tasks: Iterable[T | None]
    ) -> Iterator[tuple[T, R | TmnnError]]:
        """Each task with its result, or with why no worker gave one.

        A None among the tasks says that the next may be long in coming, so all results are given first.
        """
        out: deque[tuple[T, Future[R]]] = deque()
        for task in tasks:
            if task is not None:
                out.append((task, self._submit(work, task)))
            while out and (
                task is None or out[0][1].done() or len(out) >= _TASKS_FOR_A_WORKER * self.count()
            ):
                yield _awaited(*out.popleft())
        while out:
            yield _awaited(*out.popleft())

    def _submit(self, work: Callable[[T], R], task: T) -> Future[R]:
        try:
            return self.executor.submit(work, task)
        except Exception as error:
            failed: Future[R] = Future()
            failed.set_exception(error)
            return failed


def _awaited(task: T, future: Future[R]) -> tuple[T, R | TmnnError]:
    try:
        return task, future.result()
    except (BrokenExecutor, MemoryError):
        return task, TmnnError("a worker was killed or ran out of memory", "try --jobs 1")
    except (CancelledError, OSError):
        return task, TmnnError("the workers can no longer be reached", "see whether the scheduler still runs")
    except Exception as error:
        what = shorten(" ".join(f"{type(error).__name__}: {error}".split()), 200)
        return task, TmnnError(f"a worker failed: {what}", "a cluster needs this version of tmnn throughout")


@contextmanager
def hired(jobs: int | None, cluster: str | None, tasks: int = sys.maxsize) -> Iterator[Workers]:
    if cluster is not None:
        arguments.refuse("--jobs", "to --cluster, which uses all of its workers")
    with _local(worker_count(jobs, tasks)) if cluster is None else _remote(cluster) as workers:
        yield workers


def worker_count(jobs: int | None, tasks: int) -> int:
    most = _MOST_WORKERS_ON_WINDOWS if sys.platform == "win32" else tasks
    return min(jobs or os.cpu_count() or 1, tasks, most)


@contextmanager
def _local(count: int) -> Iterator[Workers]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(count, initializer=_defer_to_the_parent) as pool:
        try:
            yield Workers(pool, lambda: count)
        except BaseException:
            for worker in set(multiprocessing.active_children()) - others:
                worker.terminate()
            raise


def _defer_to_the_parent() -> None:
    """Signals are the parent's to handle. If it is killed outright, a worker must not wait on for ever."""
    from multiprocessing import parent_process

    def end_with_it() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=end_with_it, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in ENDING_SIGNALS:
        signal.signal(number, signal.SIG_DFL)


@contextmanager
def _remote(address: str) -> Iterator[Workers]:
    """Dask gives a lost worker's tasks to another, so nothing here need notice."""
    with needs_extra("cluster"):
        from distributed import Client

    hint = "give the address that `dask scheduler` printed, such as tcp://HOST:8786"
    if not address.strip():
        raise TmnnError("--cluster is empty", hint)
    # Dask would log a lost scheduler with tracebacks, but each task that is lost with it says so.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError):
        raise TmnnError(f"no Dask scheduler answers at {quoted(address)}", hint) from None

    # Workers come and go, so they are counted again each second.
    @lru_cache(1)
    def threads(second: int) -> int:
        try:
            return max(1, sum(client.nthreads().values()))
        except Exception:
            return 1  # The scheduler is gone, which the next result will show.

    with client:
        yield Workers(client.get_executor(pure=False), lambda: threads(int(monotonic())))
