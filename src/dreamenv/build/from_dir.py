"""A terminal or SWE world from a folder, without what is ignored, binary or secret."""

import os
import shutil
import subprocess
from collections.abc import Collection
from pathlib import Path

from pathspec import GitIgnoreSpec

from dreamenv.core.errors import InputError
from dreamenv.core.secret_names import SECRET_NAME
from dreamenv.core.world import Omission, World
from dreamenv.domains.file_tools import TOOL_FOLDERS
from dreamenv.record.secrets import find_secrets

MAX_FILE_BYTES = 2**20
MAX_TOTAL_BYTES = 100 * 2**20
MAX_ENTRIES = 200_000

ADVICE = "Made from a folder. `left_out` names what exists but is not held here, and why."

_ALWAYS_IGNORED = {*TOOL_FOLDERS, ".DS_Store"}

Ignores = list[tuple[Path, GitIgnoreSpec]]


def from_dir(folder: Path, domain: str, skip: Collection[Path] = ()) -> World:
    """`skip` holds resolved paths to treat as absent, such as the world file being written."""
    if domain not in ("terminal", "swe"):
        raise InputError(f"A folder makes a terminal or swe world, not '{domain}'.")
    if not folder.is_dir():
        raise InputError(f"{folder}: is not a folder.")
    root = folder.resolve()
    files: dict[str, str] = {}
    left_out: dict[str, Omission] = {}
    total = 0
    pending = [(root, _inherited_ignores(root))]
    while pending:
        directory, ignores = pending.pop()
        ignores = ignores + _ignores(directory, directory / ".gitignore")
        prefix = "" if directory == root else f"{_name(directory, root)}/"
        try:
            entries = [entry for entry in sorted(directory.iterdir()) if not _is_skipped(entry, skip)]
        except OSError as error:
            if directory == root:
                raise InputError(f"{folder}: cannot be read: {error.strerror}.") from None
            left_out[prefix] = "unreadable"
            continue
        if prefix and not entries:
            files[prefix] = ""
        for entry in entries:
            is_folder = entry.is_dir() and not entry.is_symlink()
            name = _name(entry, root) + "/" * is_folder
            if entry.name in _ALWAYS_IGNORED or _is_ignored(entry, is_folder, ignores):
                left_out[name] = "ignored"
            elif SECRET_NAME.fullmatch(entry.name) and not (is_folder and _holds_code(entry)):
                left_out[name] = "secret"
            elif is_folder:
                pending.append((entry, ignores))
            else:
                text, omission = _read(entry)
                if omission:
                    left_out[name] = omission
                else:
                    files[name], total = text, total + len(text)
            if total > MAX_TOTAL_BYTES or len(files) + len(left_out) > MAX_ENTRIES:
                raise InputError(
                    f"{folder}: holds over {MAX_ENTRIES:,} entries or {MAX_TOTAL_BYTES // 2**20} MiB of text."
                    " Choose a subfolder, or add to its .gitignore."
                )
    return World(
        domain=domain,
        description="A project folder on a Linux machine.",
        root="/workspace",
        left_out=dict(sorted(left_out.items())),
        files=dict(sorted(files.items())),
    )


def _is_skipped(entry: Path, skip: Collection[Path]) -> bool:
    """With its lock and any draft that a killed run left."""
    return any(
        entry == path or str(entry).startswith(str(path.with_name(f".{path.name}."))) for path in skip if path.name
    )


def _holds_code(folder: Path) -> bool:
    return any(path.suffix in (".py", ".js", ".ts", ".go", ".rs", ".java", ".rb") for path in folder.glob("*"))


def _name(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix().encode(errors="replace").decode()


def _read(path: Path) -> tuple[str, Omission | None]:
    if path.is_symlink():
        return "", "link"
    try:
        if not path.is_file():  # reading a pipe would wait for ever
            return "", "binary"
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if b"\0" in data:
            return "", "binary"
        if len(data) > MAX_FILE_BYTES:
            return "", "large"
        text = data.decode()
    except (OSError, UnicodeDecodeError):
        return "", "unreadable"
    return ("", "secret") if any(find_secrets(text)) else (text, None)


def _ignores(base: Path, file: Path) -> Ignores:
    if not file.is_file():
        return []
    try:
        return [(base, GitIgnoreSpec.from_lines(file.read_text("utf-8-sig", "replace").splitlines()))]
    except (OSError, ValueError) as error:
        raise InputError(f"{file}: {error}") from None


def _inherited_ignores(root: Path) -> Ignores:
    """The rules of the repository that holds `root`, from its top down."""
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), None)
    if top is None:
        return []
    personal = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git" / "ignore"
    if shutil.which("git"):
        asked = subprocess.run(["git", "-C", top, "config", "--path", "core.excludesFile"], capture_output=True)
        personal = top / (os.fsdecode(asked.stdout).strip() or personal)
    above = [folder for folder in reversed(root.parents) if folder.is_relative_to(top)]
    files = [(top, personal), (top, top / ".git/info/exclude"), *((folder, folder / ".gitignore") for folder in above)]
    ignores = [rules for base, file in files for rules in _ignores(base, file)]
    # An ignored folder that was asked for by name is wanted, so the rule that hides it is set aside.
    return ignores if root == top else [rules for rules in ignores if not _is_ignored(root, True, [rules])]


def _is_ignored(path: Path, is_folder: bool, ignores: Ignores) -> bool:
    """As in git, the deepest file with a matching rule decides."""
    verdicts = (spec.check_file(_name(path, base) + "/" * is_folder).include for base, spec in reversed(ignores))
    return next((verdict for verdict in verdicts if verdict is not None), False)
