import asyncio
import socket
import subprocess
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from sandboxes import needs_sandbox, sandbox

from dreamenv import RealEnvironmentError, World
from dreamenv.record.sandbox import Entry, Sandbox

pytestmark = needs_sandbox


def run(box, *commands):
    async def inside():
        async with box:
            return [await box.run(command) for command in commands]

    return asyncio.run(inside())


def test_the_hosts_files_variables_and_servers_are_out_of_sight(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIVATE_SETTING", "1")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        folder, home, variables, network = run(sandbox(), f"ls {tmp_path}", "ls -A ~ /home", "env", connect)
    assert "No such file" in folder.output
    assert home.output.endswith("No such file or directory\n/root:\n.bashrc\n")
    assert "TZ=UTC" in variables.output and "PRIVATE_SETTING" not in variables.output
    assert "Connection refused" in network.output


def test_only_the_sized_folders_can_be_written():
    [result] = run(sandbox(), "for d in / /usr /etc /dev /run /tmp /root /workspace; do test -w $d && echo $d; done")
    assert result.output.split() == ["/tmp", "/root", "/workspace"]


def test_a_command_that_runs_too_long_is_killed_and_its_output_kept():
    slow, after = run(sandbox(seconds=1), "echo begun; sleep 500", "cat /proc/[0-9]*/stat | grep -c '(sleep) S'")
    assert (slow.output, slow.code, after.output) == ("begun\n", None, "0\n")


def test_output_disk_and_processes_are_limited():
    forks = 'python3 -c \'import subprocess\nfor _ in range(40): subprocess.Popen(["sleep", "5"])\''
    box = sandbox(output=2000, disk=2**20, processes=20)
    loud, big, many = run(box, "head -c 500000 /dev/zero", "head -c 2000000 /dev/zero > big", forks)
    assert (len(loud.output), loud.bytes_left_out, loud.code) == (2000, 498000, 0)
    assert "No space left" in big.output
    assert "Resource temporarily unavailable" in many.output


def test_memory_is_limited_for_one_process_and_for_all_together():
    hold = "python3 -c 'import time; a = b\"x\" * {} * 2**20; time.sleep(20)'".format
    one, two = run(sandbox(memory=100 * 2**20), hold(150), f"{hold(60)} & {hold(60)} & wait -n")
    assert "MemoryError" in one.output
    assert two.code == 137


def test_a_background_job_neither_holds_a_command_up_nor_writes_into_the_next():
    job = "(until [ -e go ]; do sleep 0.01; done; echo late; touch done) & echo now"
    results = run(sandbox(), job, "touch go; until [ -e done ]; do sleep 0.01; done; echo next")
    assert [result.output for result in results] == ["now\n", "next\n"]


def test_a_snapshot_shows_what_a_command_did():
    async def effects():
        async with sandbox({"a": "one", "run.sh": "#!/bin/sh\n", "empty/": ""}) as box:
            await box.run("mv a b; ln -s /usr out; printf '\\0' > zero; mkfifo pipe; mkdir -p .git/x")
            return await box.snapshot()

    assert asyncio.run(effects()) == {
        ".git": Entry("folder", "", 0o755),
        "b": Entry("text", "one", 0o644),
        "empty": Entry("folder", "", 0o755),
        "out": Entry("link", "/usr", 0o777),
        "pipe": Entry("unread", "", 0o644),
        "run.sh": Entry("text", "#!/bin/sh\n", 0o755),
        "zero": Entry("binary", "1:d202ef8d", 0o644),
    }


def running(name, anywhere=False):
    found = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):
            at = path.read_bytes().find(name.encode())
            found += [path] * (at == 0 or (anywhere and at > 0))
    return found


def eventually(holds):
    for _ in range(1000):
        if holds():
            return True
        time.sleep(0.01)
    return False


RECORDER = """
import asyncio, sys
from dreamenv import World
from dreamenv.record.sandbox import Sandbox

async def main():
    async with Sandbox(World(domain="swe")) as box:
        await box.run(f"setsid bash -c 'exec -a {sys.argv[1]} sleep 100' & sleep 100")

asyncio.run(main())
"""


@pytest.mark.parametrize("signal", [2, 9])
def test_nothing_outlives_a_recorder_that_is_interrupted_or_killed(signal):
    name = uuid.uuid4().hex
    with subprocess.Popen([sys.executable, "-c", RECORDER, name], stderr=subprocess.DEVNULL) as recorder:
        started = eventually(lambda: running(name))
        recorder.send_signal(signal)
    assert started and eventually(lambda: not running(name))


def test_a_start_that_is_cancelled_at_any_moment_leaves_nothing():
    name = uuid.uuid4().hex

    async def cancel_after(seconds):
        box = Sandbox(World(domain="swe", root=f"/{name}"))
        starting = asyncio.create_task(box.start())
        await asyncio.sleep(0)
        await asyncio.sleep(seconds)
        starting.cancel()
        with suppress(asyncio.CancelledError):
            await starting
        await box.close()

    for step in range(30):
        asyncio.run(cancel_after(step / 5000))
    assert eventually(lambda: not running(name, anywhere=True))


def test_without_bubblewrap_nothing_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(RealEnvironmentError, match="apt-get install bubblewrap"):
        run(sandbox(), "true")


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        (Sandbox(World(domain="swe", root="/usr/no/such/place")), "bwrap: .*user namespaces"),
        (Sandbox(World(domain="swe"), setup="echo no git; false"), "no git"),
        (sandbox({"big": "x" * 100_000}, disk=2**16), "No space left"),
    ],
)
def test_a_failed_start_names_its_cause(box, cause):
    with pytest.raises(RealEnvironmentError, match=cause):
        run(box, "true")
