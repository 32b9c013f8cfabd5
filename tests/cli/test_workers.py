"""The processes that work on many machines at once."""

import signal
from threading import Thread

import pytest

from tmnn.cli.workers import worker_pool


@pytest.mark.parametrize(("jobs", "hint"), [(1, "free some memory"), (2, "lower --jobs")])
def test_a_killed_worker_loses_only_its_own_task(jobs, hint):
    # A worker ignores SIGINT, so for that task it returns None.
    tasks = [signal.SIGINT, signal.SIGTERM, *[signal.SIGINT] * 20]
    with worker_pool(jobs, None) as in_order:
        results = list(in_order(signal.raise_signal, tasks))
    assert f"killed or ran out of memory; {hint}" in results.pop(1).summary
    assert results == [None] * 21


def test_a_task_that_fails_gets_an_error_in_its_place():
    with worker_pool(2, None) as in_order:
        one, failed, three = in_order(int, ["1", "two", None, "3"])
    assert (one, "ValueError" in failed.summary, three) == (1, True, 3)


def test_the_work_is_done_where_no_thread_can_be_started(cli, monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(Thread, "start", refuse)
    done = cli("check", "--all", "increment", "1RB1LB_1LA1RZ", "--json")
    assert (done.code, [row["result"] for row in done.lines]) == (0, ["proved"] * 2)
