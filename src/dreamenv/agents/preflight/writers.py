"""The programs that make, copy, move and delete files."""

import re
from collections.abc import Callable, Iterator, Sequence
from posixpath import basename, dirname, join

from dreamenv.agents.preflight.disk import Entry
from dreamenv.agents.preflight.machine import MAX_CHANGES, Machine
from dreamenv.core.programs.use import Arguments, Unclear

Writer = Callable[[Machine, Sequence[str]], None]

_PLACING = "f|force v|verbose t|target-directory= T|no-target-directory"
_HARMLESS_MODE = re.compile(r"[ugoa]*\+[rxX]+|u\+[rwxX]+|[go]+-[rwx]+|0?7[0457][045]")
_HARMLESS_FILE_MODE = re.compile(r"[ugoa]*-x|0?6[046][04]")


def mkdir(machine: Machine, arguments: Sequence[str]) -> None:
    given = Arguments(arguments, "p|parents v|verbose")
    for path in given.operands:
        place, entry = machine.find(path.rstrip("/") or "/", follow=False)
        if given.has("p"):
            machine.make_folders(path)
        elif not entry.exists:
            machine.create(place, Entry("folder", is_new=True), path)


def touch(machine: Machine, arguments: Sequence[str]) -> None:
    for path in Arguments(arguments, "a m d|date= t= r|reference=").operands:
        place, entry = machine.find(path)
        if entry.exists:
            machine.note("change", place, typed=path)
        else:
            machine.write(path)


def mktemp(machine: Machine, arguments: Sequence[str]) -> None:
    if Arguments(arguments, "d|directory").operands:
        raise Unclear("a template is not analysed")
    machine.note("create", join(machine.find(machine.rules.temporary)[0], "tmp.XXXXXXXXXX"))


def tee(machine: Machine, arguments: Sequence[str]) -> None:
    given = Arguments(arguments, "a|append i", stop_at_operand=True)
    for path in given.operands:
        machine.write(path, append=given.has("a"))


def truncate(machine: Machine, arguments: Sequence[str]) -> None:
    for path in Arguments(arguments, "s|size=").operands:
        machine.write(path)


def dd(machine: Machine, arguments: Sequence[str]) -> None:
    for name, _, value in (argument.partition("=") for argument in arguments):
        if name not in ("if", "of", "bs", "count", "skip", "status") or value.startswith("~"):
            raise Unclear(f"the operand {name} is not analysed")
        if name in ("if", "of"):
            (machine.read if name == "if" else machine.write)(value)


def chmod(machine: Machine, arguments: Sequence[str]) -> None:
    given = Arguments(arguments, "v c R|recursive")
    mode, *paths = given.operands or [""]
    for path in paths:
        top, found = machine.find(path)
        for place, entry in machine.disk.walk(top, most=MAX_CHANGES) if given.has("R") else [(top, found)]:
            if entry.kind == "link":
                continue
            machine.note("change", place, typed=path)
            is_file = entry.kind == "file"
            if entry.is_shared or not (
                _HARMLESS_MODE.fullmatch(mode) or (is_file and _HARMLESS_FILE_MODE.fullmatch(mode))
            ):
                raise Unclear(f"mode {mode} may lock the owner out of {place}, or let others in")


def rm(machine: Machine, arguments: Sequence[str]) -> None:
    known = "r|R|recursive f|force v|verbose d|dir i I u z n= p|parents no-preserve-root"  # with rmdir's and shred's
    given = Arguments(arguments, known)
    for path in given.operands:
        place, entry = machine.find(path, follow=False)
        if entry.exists:
            machine.remove(place, typed=path)
        else:
            machine.note("delete", place, "it is not there now, but may be by then", path)


def cp(machine: Machine, arguments: Sequence[str]) -> None:
    given = Arguments(arguments, f"{_PLACING} r|R|recursive a|archive p n|no-clobber u|update i")
    for source, target in _pairs(machine, given):
        machine.read(source)
        top, entry = machine.find(source, follow=not given.has("r a"))
        if (not entry.exists and top != "/dev/null") or (entry.kind == "folder" and not given.has("r a")):
            raise Unclear(f"it would fail, since {source} is not a file")
        if machine.find(target)[0].startswith(f"{top}/"):
            raise Unclear(f"it would copy {source} into itself")
        for place, inner in list(machine.disk.walk(top, most=MAX_CHANGES)):
            path = target + place.removeprefix(top)
            destination, there = machine.find(path, follow=False)
            if inner.kind == "file":
                machine.read(place)
            if not there.exists and inner.kind != "special":
                # -a keeps hard links among the copies, which harms no original.
                machine.create(destination, inner._replace(is_new=True, is_shared=False), path)
            elif inner.kind == there.kind == "folder":
                if given.has("a p"):
                    machine.note("change", destination)
            elif inner.kind == "file" and there.kind == "file" and given.has("n") and not given.has("f i"):
                continue
            elif inner.kind in ("file", "special") and there.kind != "folder" and not given.has("u i n"):
                machine.write(path)
            else:
                machine.note("overwrite", destination, typed=path)


def mv(machine: Machine, arguments: Sequence[str]) -> None:
    given = Arguments(arguments, f"{_PLACING} n|no-clobber u|update i")
    for source, target in _pairs(machine, given):
        (top, entry), (destination, there) = machine.find(source, False), machine.find(target.rstrip("/"), False)
        if not entry.exists or basename(source.rstrip("/")) in (".", "..") or destination.startswith(f"{top}/"):
            raise Unclear(f"it would fail, since {source} cannot be moved there")
        if source.endswith("/") and machine.find(source.rstrip("/"), False)[1].kind != "folder":
            raise Unclear(f"{source} is not itself a folder")
        if f"{machine.here}/".startswith(f"{top}/"):
            machine.note("unclear", detail="it moves the working folder")
        if there.exists and given.has("n") and not given.has("f i"):
            continue
        machine.require_open(dirname(top))
        moved = list(machine.disk.walk(top, most=MAX_CHANGES))
        machine.remove(top, "move", source)
        if there.exists:
            machine.note("overwrite", destination, typed=target)
            continue
        for place, inner in moved:
            machine.create(destination + place.removeprefix(top), inner, target * (place == top))


def ln(machine: Machine, arguments: Sequence[str]) -> None:
    given = Arguments(arguments, f"{_PLACING} s|symbolic n|no-dereference")
    if len(given.operands) == 1 and not given.has("t"):
        given.operands.append(".")
    for source, target in _pairs(machine, given, into_links=not given.has("n")):
        place, there = machine.find(target, follow=False)
        if there.exists:
            machine.note("overwrite", place, typed=target)
        elif given.has("s") and source and not target.endswith("/"):
            machine.disk.resolve(dirname(place), source)
            machine.create(place, Entry("link", target=source, is_new=True), target)
        else:
            original, entry = machine.find(source, follow=False)
            machine.note("change", original, typed=source)  # a second name would get round its protection
            if entry.kind != "file":
                raise Unclear(f"{source} is not a file")
            machine.disk.changes[original] = shared = entry._replace(is_shared=True, is_new=False)
            machine.create(place, shared, target)


def _pairs(machine: Machine, given: Arguments, into_links: bool = True) -> Iterator[tuple[str, str]]:
    """Each source, and the path that it gets."""
    *sources, target = [*given.operands, *given.values("t")] or [""]
    is_folder = machine.find(target, into_links)[1].kind == "folder" and not given.has("T")
    if not (sources and all([*sources, target])) or given.values("t")[1:]:
        raise Unclear("it lacks a source or a target")
    if not is_folder and (sources[1:] or given.has("t")):
        raise Unclear(f"it would fail, since {target} is not a folder")
    for source in sources:
        name = basename(source.rstrip("/"))
        if name == "..":
            raise Unclear(f"it is not clear where {source} would go")
        yield source, join(target, name) if is_folder else target


WRITERS: dict[str, Writer] = {
    **{writer.__name__: writer for writer in (mkdir, touch, mktemp, tee, truncate, dd, chmod, cp, mv, ln)},
    **dict.fromkeys(("rm", "rmdir", "unlink", "shred"), rm),
}
