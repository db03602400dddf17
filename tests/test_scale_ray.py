"""Real Ray, on loopback: the local one that cmner starts, and a cluster of two nodes."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest
from test_scale import MARKER, contents, gone, ids, lines, names, save, wait_for

import cmner
from cmner.scale import parcel, ray_cluster
from cmner.scale.recipe import Recipe

pytestmark = pytest.mark.skipif(not find_spec("ray") or sys.platform != "linux", reason="needs Ray on Linux")

# A dictionary that stands still on the node that has $VICTIM set, so that it is surely killed part-way.
PLUGIN = """
import os, pathlib, time
from cmner_dictionary import Dictionary

class Slow(Dictionary):
    def predict(self, batch):
        trigger = pathlib.Path(os.environ["TRIGGER"])
        if batch[0].id == "poison":
            raise KeyError(batch[0].text)
        if os.environ.get("VICTIM"):
            trigger.write_text(str(os.getpid()))
            time.sleep(600)
        while not trigger.exists():  # leaves the other node its share
            time.sleep(0.05)
        return super().predict(batch)
"""
# `ray start` would leave its address in a shared temporary folder. A node that isn't the head has no API server.
# Its GPU is only a number in Ray's books.
NODE = """
import sys
from ray._private.node import Node
from ray._private.parameter import RayParams

parameters = RayParams(
    gcs_address=sys.argv[1], num_cpus=1, num_gpus=1, resources={"TPU": 0}, object_store_memory=200_000_000,
    include_log_monitor=False, node_manager_port=0, min_worker_port=0, max_worker_port=0,
)
node = Node(parameters, head=False, spawn_reaper=False)
print("up", flush=True)
sys.stdin.read()
"""


@pytest.fixture
def scratch(monkeypatch):
    """Ray's sockets need a short path."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        for name, value in (ray_cluster.PRIVATE | {"TMPDIR": folder, "RAY_AUTH_MODE": "token"}).items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("RAY_AUTH_TOKEN", os.urandom(16).hex())
        yield Path(folder)


@pytest.fixture
def options(tmp_path, monkeypatch):
    site = tmp_path / "site"
    save(site / "slow.py", PLUGIN)
    save(site / "slow-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: slow\nVersion: 1\n")
    save(site / "slow-1.dist-info/entry_points.txt", "[cmner.recognizers]\nslow = slow:Slow\n")
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("TRIGGER", str(tmp_path / "trigger"))
    return ["--plugin", "slow", "--set", f"terms={save(tmp_path / 'terms.tsv', '恶心 symptom')}", "--engine", "ray"]


@contextmanager
def started(*arguments, **options):
    """A Python process, and a function that kills it with all its descendants."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with psutil.Popen([sys.executable, *map(str, arguments)], text=True, **pipes, **options) as process:

        def kill():
            for member in [process, *process.children(recursive=True)] if process.poll() is None else []:
                with suppress(psutil.NoSuchProcess):
                    member.kill()

        try:
            yield process, kill
        finally:
            kill()


def test_two_nodes_and_one_is_killed(cli, scratch, options, tmp_path):
    notes = save(tmp_path / "notes.jsonl", lines(400))
    with ray_cluster.local_ray(1) as address:
        extract = "-m", "cmner_cli", "extract", *options, "--address", address
        with started("-c", NODE, address, env=os.environ | {"VICTIM": "1"}) as (node, kill_node):
            assert node.stdout.readline() == "up\n"
            with started(*extract, notes, "-o", tmp_path / "found.jsonl") as (job, _):
                wait_for(lambda: (tmp_path / "trigger").exists() or job.poll() is not None)
                kill_node()
                said = job.communicate(timeout=180)[1]
                assert job.returncode == 0, said
        assert ids(tmp_path / "found.jsonl") == [f"n{n}" for n in range(400)]
        settings = {"terms": str(tmp_path / "terms.tsv")}
        cmner.extract_files(notes, tmp_path / "local.jsonl", plugin="dictionary", settings=settings, workers=1)
        assert contents(tmp_path / "found.jsonl") == contents(tmp_path / "local.jsonl")

        with started("-c", NODE, address) as (node, _):
            assert node.stdout.readline() == "up\n"
            assert cli(*extract[2:], "--device", "cuda", notes).stdout.encode() == contents(tmp_path / "local.jsonl")

        poison = json.dumps({"id": "poison", "text": MARKER})
        failed = cli(*extract[2:], input=poison, fails=True).stderr
        assert "KeyError at" in failed
        assert MARKER not in said + failed
        logs = contents(scratch)
        assert any("ray-data" in name for name in logs)
        assert not [name for name, content in logs.items() if b"QZX" in content]
    assert names(scratch) == []


def test_a_local_ray_is_private_and_an_archive_on_it_resumes_after_sigkill(cli, scratch, options, tmp_path):
    for number in range(3):
        save(tmp_path / f"shards/{number}.jsonl", lines(2, 2 * number))
    arguments = "extract", tmp_path / "shards", "-o", tmp_path / "out/found", *options, "--workers", 1
    with started("-m", "cmner_cli", *arguments, env=os.environ | {"VICTIM": "1"}) as (job, _):
        wait_for(lambda: (tmp_path / "trigger").exists() or job.poll() is not None)
        assert job.poll() is None, job.stderr.read()
        family = job.children(recursive=True)
        hosts, commands = set(), ""
        for member in (job, *family):
            with suppress(psutil.NoSuchProcess):
                hosts |= {end.ip for link in member.net_connections() for end in (link.laddr, link.raddr) if end}
                commands += " ".join(member.cmdline())
        assert hosts and hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}
        assert "raylet" in commands and "dashboard.py" not in commands
        assert {folder.stat().st_mode & 0o777 for folder in scratch.iterdir()} == {0o700}
        job.kill()
        job.wait()
    wait_for(lambda: all(map(gone, family)))
    assert (names(scratch), names(tmp_path / "out")) == ([], [".found.progress"])

    cli(*arguments)
    assert [ids(tmp_path / f"out/found/{n}.jsonl") for n in range(3)] == [["n0", "n1"], ["n2", "n3"], ["n4", "n5"]]
    assert (names(scratch), names(tmp_path / "out")) == ([], ["found"])


def test_a_parcel_needs_no_shared_disk(tmp_path):
    home = tmp_path / "home"
    cmner.train(None, "dictionary", terms=str(save(home / "own.tsv", "恶心 symptom"))).save(home / "model")
    rules = save(home / "rules.toml", '[[cue]]\nassertion = "absent"\nscope = "list"\nphrases = ["绝非"]\n')
    packed = parcel.pack(Recipe(home / "model", terms=save(home / "terms.csv", "头痛,mine"), rules=[rules]))
    shutil.rmtree(home)
    found = parcel.unpack(*packed).extract("头痛，绝非恶心").entities
    assert [(entity.label, entity.cue) for entity in found] == [("mine", None), ("symptom", "绝非")]


def test_a_wrong_address(scratch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        for address, message in (f"127.0.0.1:{closed.getsockname()[1]}", "no Ray cluster answers"), ("x", "HOST:PORT"):
            with pytest.raises(cmner.CmnerError, match=message), ray_cluster.connected(address, None):
                pass
