"""A throwaway Linux machine made with bubblewrap, holding a copy of a world's files.

No folder in it is writable on the host: the copy lives in memory, and only `guest/`, running inside, touches it.
"""

import asyncio
import json
import os
import shutil
import signal
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from dreamenv.core.errors import RealEnvironmentError
from dreamenv.core.world import World
from dreamenv.domains.file_tools import TOOL_FOLDERS

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
ANY_DEPTH = 10**6

_NOBODY = 65534
_REPLY_BYTES = 2**30
_SYSTEM = "/usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /etc/ld.so.cache /etc/os-release /etc/terminfo"
_ENVIRONMENT = {
    "PATH": PATH,
    "HOME": "/root",
    "USER": "root",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "GIT_AUTHOR_DATE": "2024-03-01T09:30:00Z",
    "GIT_COMMITTER_DATE": "2024-03-01T09:30:00Z",
}
_FILES = {
    "/etc/passwd": "root:x:0:0:root:/root:/bin/bash\nnobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin\n",
    "/etc/group": "root:x:0:\nnogroup:x:65534:\n",
    "/etc/hostname": "host\n",
    "/etc/hosts": "127.0.0.1 localhost host\n",
    "/etc/gitconfig": "[user]\nname = root\nemail = root@host\n[init]\ndefaultBranch = main\n",
    "/etc/tmux.conf": "set -g status off\nset -g history-limit 100\nset -g default-terminal screen\n"
    "set -g automatic-rename off\nset -gq scroll-on-clear off\n",
    "/root/.bashrc": "PS1='\\u@\\h:\\w\\$ '\nunset HISTFILE\n",
}


@dataclass(frozen=True)
class Limits:
    seconds: int = 60
    """That one step may take, and of CPU time for each process."""
    memory: int = 2 * 2**30
    """Bytes, for all processes together."""
    processes: int = 128
    disk: int = 512 * 2**20
    """Bytes, in each writable folder."""
    output: int = 2**16
    """Bytes kept of what a command prints."""


class Entry(NamedTuple):
    kind: Literal["text", "folder", "link", "binary", "large", "unread"]
    content: str
    """The text, a link's target, or the size and checksum of a binary or large file."""
    mode: int


class Result(NamedTuple):
    output: str
    """Standard output and error together."""
    code: int | None
    """None if it ran out of time and was killed."""
    bytes_left_out: int


class Refusal(RealEnvironmentError):
    """The system said no, as to a write on a full disk. The sandbox still works."""


class Sandbox:
    """`setup` is a shell script that runs after the files are copied, such as `git init`."""

    def __init__(self, world: World, limits: Limits | None = None, setup: str = "") -> None:
        self.world, self.limits, self._setup = world, limits or Limits(), setup
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self.close()

    async def start(self) -> None:
        """Begin again from the world's files."""
        await self.close()
        require("bwrap", "bubblewrap", os.environ.get("PATH"))
        require("python3", "python3")
        require("prlimit", "util-linux")
        launching = asyncio.ensure_future(self._launch())
        try:
            self._process = await asyncio.shield(launching)
        except asyncio.CancelledError:  # asyncio would kill bwrap alone, and leave its child waiting for it
            self._process = await launching
            await self.close()
            raise
        limits = self.limits
        try:
            await self.ask("limit", seconds=limits.seconds, memory=limits.memory, processes=limits.processes)
            await self.ask("populate", root=self.world.root, files=self.world.files or {})
            if self._setup and (result := await self.run(self._setup)).code != 0:
                raise RealEnvironmentError(result.output.strip())
        except RealEnvironmentError as error:
            advice = "" if self._process else " It needs bubblewrap 0.8 or later and unprivileged user namespaces."
            await self.close()
            raise RealEnvironmentError(f"The sandbox could not be set up. {error}{advice}") from None

    async def run(self, command: str, background: bool = False) -> Result:
        """Run a bash command in the world's root."""
        limits = {"seconds": self.limits.seconds, "output": self.limits.output}
        return Result(*await self.ask("run", command=command, folder=self.world.root, background=background, **limits))

    async def snapshot(self, skip: Collection[str] = TOOL_FOLDERS) -> dict[str, Entry]:
        """Everything under the root, by relative path. Folders named in `skip` are listed but not entered."""
        root, entries = await self.scan(self.world.root, skip=skip)
        inside = sorted(path for path in entries if path.startswith(f"{root}/"))
        return {path.removeprefix(f"{root}/"): entries[path] for path in inside}

    async def scan(
        self, path: str, depth: int = ANY_DEPTH, contents: bool = True, skip: Collection[str] = ()
    ) -> tuple[str, dict[str, Entry]]:
        """Where an absolute path leads, and what is above, at and below it, by absolute path."""
        resolved, entries = await self.ask("scan", path=path, depth=depth, contents=contents, skip=list(skip))
        return resolved, {name: Entry(*entry) for name, entry in entries.items()}

    async def ask(self, operation: str, /, **arguments: object) -> Any:
        """Call one of the operations in `guest/__main__.py`."""
        async with self._turn:
            process = self._process
            if not (process and process.stdin and process.stdout and process.stderr):
                raise RealEnvironmentError("The sandbox is not running. Reset the environment first.")
            try:
                async with asyncio.timeout(self.limits.seconds + 30):
                    process.stdin.write(json.dumps([operation, arguments]).encode() + b"\n")
                    reply = json.loads(await process.stdout.readline())
            except (TimeoutError, ValueError):
                said = await self._stop() or "it stopped answering"
                raise RealEnvironmentError(f"The sandbox ended: {said.splitlines()[-1].rstrip('.')}.") from None
            except asyncio.CancelledError:  # the reply would be taken for the next request's
                await self._stop()
                raise
        if "refused" in reply:
            raise Refusal(reply["refused"])
        return reply["result"]

    async def close(self) -> None:
        await self._stop()

    async def _stop(self) -> str:
        """Kill everything inside, and return what was said on standard error."""
        process, self._process = self._process, None
        if process is None:
            return ""
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # the group, in case bwrap's child is not yet tied to it
        assert process.stdin
        process.stdin.close()
        return (await process.communicate())[1].decode(errors="replace").strip()

    async def _launch(self) -> asyncio.subprocess.Process:
        options = ["--unshare-all", "--unshare-user", "--disable-userns", "--uid", "0", "--gid", "0"]
        options += ["--cap-drop", "ALL", "--die-with-parent", "--new-session", "--as-pid-1", "--hostname", "host"]
        for path in map(Path, _SYSTEM.split()):
            is_merged = path.is_symlink() and path.parent == path.parent.parent
            options += ["--symlink", str(path.readlink())] if is_merged else ["--ro-bind-try", str(path)]
            options.append(str(path))
        options += ["--proc", "/proc", "--dev", "/dev"]
        for folder in dict.fromkeys(["/tmp", "/root", "/dev/shm", "/run/state", self.world.root]):
            options += ["--size", str(self.limits.disk), "--tmpfs", folder]
        guest = {f"/run/guest/{file.name}": file.read_text() for file in Path(__file__).with_name("guest").glob("*.py")}
        # The kernel does not count root's processes, and root owns the system's files.
        user: dict[str, Any] = {"user": _NOBODY, "group": _NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        with ExitStack() as stack:
            descriptors = []
            for name, text in {**_FILES, **guest}.items():
                descriptors.append(descriptor := os.memfd_create("dreamenv"))
                stack.callback(os.close, descriptor)
                os.pwrite(descriptor, text.encode(), 0)
                options += ["--perms", "0644", "--file", str(descriptor), name]
            options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/run"]
            try:
                return await asyncio.create_subprocess_exec(
                    *(shutil.which("bwrap") or "bwrap", *options, "python3", "-S", "-m", "guest"),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.PIPE,
                    limit=_REPLY_BYTES,
                    cwd="/",
                    env=_ENVIRONMENT,
                    umask=0o022,
                    pass_fds=descriptors,
                    start_new_session=True,  # a person's Ctrl-C is for the recorder
                    **user,
                )
            except OSError as error:
                raise RealEnvironmentError(f"bwrap could not be started: {error.strerror}.") from None


def installed(program: str) -> bool:
    """Whether a sandbox has this program."""
    return shutil.which(program, path=PATH) is not None


def require(program: str, package: str, path: str | None = PATH) -> None:
    if not shutil.which(program, path=path):
        raise RealEnvironmentError(
            f"Commands run only in a sandbox, which needs Linux and {program}. Install it: apt-get install {package}"
        )
