"""The three commands on a Dask cluster of this computer, whose workers stand in another folder."""

import json
import os
import random
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from benchmarks.machines import random_lines
from tmnn.cli import workers

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        client.run(os.chdir, tmp_path_factory.mktemp("elsewhere"))
        yield client


def test_workers_need_none_of_the_files(cli, client):
    Path("tools.tm").write_text("routine skip(then):\n  go 1 -> * R go\n  go _ -> * S {then}\n")
    Path("ours.tm").write_text('import "tools.tm"\nstart: skip(add)\nadd _ -> 1 S done\n')
    Path("theirs.tm").write_text("a 1 -> 1 R a\n")
    cli("compile", "ours.tm", "-o", "net.npz")
    for command in (
        ["compare", "ours.tm", "theirs.tm", "net.npz", "missing.tm"],
        ["check", "--all", "ours.tm", "theirs.tm", "--max-length", 2, "--random", 0],
    ):
        local, remote = (
            cli(*command, "--json", *where) for where in ([], ["--cluster", client.scheduler.address])
        )
        assert [row | {"seconds": 0} for row in remote.lines] == [row | {"seconds": 0} for row in local.lines]
        assert [row["result"] for row in remote.lines] in (["differs", "equivalent", "error"], ["proved"] * 2)


def test_a_worker_that_ends_midway_loses_no_line(cli, client, spawn):
    lines = list(random_lines(4_000, states=4, chance=random.Random(3)))
    Path("list.txt").write_text("\n".join(lines))
    sweep = ["run", "--machines", "list.txt", "--direct", "--csv", "--max-steps", 20_000]
    process = spawn(*sweep, "--cluster", client.scheduler.address, text=True)
    found = [process.stdout.readline() for _ in range(500)]
    # The sweep waits on its full pipe, so it cannot be over yet.
    os.kill(next(iter(client.run(os.getpid).values())), signal.SIGKILL)
    assert process.poll() is None
    found += process.stdout
    assert process.wait(120) == 3
    assert [line.partition(",")[0] for line in found[1:]] == lines
    assert "".join(found) == cli(*sweep).out


def test_a_worker_of_another_version_is_refused(cli, client, monkeypatch):
    monkeypatch.setattr(workers, "_source_digest", lambda: "another")
    refused = cli("run", "--machines", "-", "--cluster", client.scheduler.address, stdin="1RB1LB_1LA1RZ")
    assert (refused.code, refused.out, "another version of tmnn" in refused.err) == (2, "", True)


def test_a_cluster_without_tmnn_is_refused(cli):
    program = (
        "import sys, distributed; sys.modules['tmnn'] = None;"
        "cluster = distributed.LocalCluster(n_workers=1, processes=False, host='127.0.0.1',"
        "protocol='tcp://', dashboard_address='127.0.0.1:0');"
        "print(cluster.scheduler_address, flush=True); sys.stdin.read()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], text=True, **pipes) as cluster:
        address = cluster.stdout.readline().strip()
        refused = cli("run", "--machines", "-", "--cluster", address, stdin="1RB1LB_1LA1RZ")
        cluster.kill()
    assert (refused.code, "a worker has no tmnn" in refused.err) == (2, True)


def test_a_task_that_kills_its_workers_gets_a_hint_about_memory(client):
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    with closing(workers._Cluster(client.scheduler.address)) as pool:
        [lost] = workers._in_order(pool, os._exit, [1])
    assert "killed or ran out of memory" in lost.summary
    assert "--memory-limit" in lost.summary


def test_an_address_where_no_scheduler_is(cli, monkeypatch):
    monkeypatch.setattr(workers, "_SECONDS_TO_CONNECT", 0.2)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        refused = cli(
            "check", "--all", "increment", "--json", "--cluster", f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        )
    assert refused.code == 2
    assert "no Dask scheduler answers" in refused.err + json.dumps(refused.out)


def test_an_empty_address(cli):
    assert "--cluster is empty" in cli("compare", "increment", "increment", "--cluster", "").err


def test_a_lost_scheduler_ends_a_sweep_with_one_line(spawn):
    options = {"n_workers": 1, "processes": False, "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        process = spawn(
            "run", "--machines", "-", "--direct", "--cluster", cluster.scheduler_address, text=True
        )
        process.stdin.write("1RB1LB_1LA1RZ\n")
        process.stdin.flush()
        assert "halt" in process.stdout.readline()
    _, said = process.communicate("1RB1LB_1LA1RZ\n", timeout=90)
    assert (process.returncode, said.count("\n")) == (2, 1), said
    assert "can no longer be reached" in said
