"""tar, zip and gzip. An archive that is to be unpacked is listed first."""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import islice, takewhile
from posixpath import dirname, join

from dreamenv.agents.preflight.machine import MAX_CHANGES, Machine
from dreamenv.agents.preflight.writers import Writer
from dreamenv.core.programs.use import Arguments, Search, Unclear

_TAR = "c|create t|list x|extract z|gzip j|bzip2 J|xz a v|verbose O|to-stdout f|file= C|directory= exclude="


def tar(machine: Machine, arguments: Sequence[str]) -> None:
    import tarfile

    if arguments and re.fullmatch(r"[ctxzjJavO]+f?", arguments[0]):
        arguments = [f"-{arguments[0]}", *arguments[1:]]
    given = Arguments(arguments, _TAR)
    archives, folders = given.values("f"), given.values("C")
    if len(archives) != 1 or folders[1:] or sum(map(given.has, "ctx")) != 1:
        raise Unclear("it does not name one archive and one thing to do")
    archive, folder = archives[0], "".join(folders)
    if ":" in archive:
        return machine.note("network", detail=f"tar takes {archive} to be on another machine")
    if given.has("c"):
        for path in given.operands:  # -C holds only for the operands after it
            machine.search(Search(path))
            machine.search(Search(join(folder, path)))
        return machine.write(archive) if archive != "-" else None
    machine.read(archive)
    if given.has("x") and not given.has("O"):
        if machine.find(folder)[1].kind != "folder" or (folder and given.operands) or given.has("exclude"):
            raise Unclear("it is not clear what would be unpacked, or where")
        try:
            with tarfile.open(_on_disk(machine, archive)) as opened:
                members = list(islice(opened, MAX_CHANGES + 1))
        except (tarfile.TarError, OSError, EOFError) as error:
            raise Unclear(f"{archive} cannot be listed: {error}") from None
        if not all(member.isfile() or member.isdir() for member in members):
            raise Unclear(f"{archive} holds links or devices")
        _unpack(machine, folder, [member.name + "/" * member.isdir() for member in members], given.operands)


def unzip(machine: Machine, arguments: Sequence[str]) -> None:
    import stat
    import zipfile

    given = Arguments(arguments, "l t p v q o n d=")
    archive, *wanted = given.operands or [""]
    machine.read(archive)
    if arguments and re.fullmatch(r"-q*[ltpv]q*", arguments[0]) and not any(word[:1] == "-" for word in arguments[1:]):
        return
    if given.has("l t p v") or given.values("d")[1:] or re.search(r"[*?\[]", archive):
        raise Unclear("it is not clear what would be unpacked, or where")
    try:
        with zipfile.ZipFile(_on_disk(machine, archive)) as opened:
            members = opened.infolist()
    except (zipfile.BadZipFile, OSError) as error:
        raise Unclear(f"{archive} cannot be listed: {error}") from None
    # An extra field may give a member another name.
    if any(stat.S_ISLNK(member.external_attr >> 16) or b"up" in member.extra for member in members):
        raise Unclear(f"{archive} holds links or other names")
    folder = "".join(given.values("d"))
    if folder:
        machine.require_open(dirname(machine.find(folder)[0]))
    _unpack(machine, folder, [member.filename for member in members], wanted)


def zip_(machine: Machine, arguments: Sequence[str]) -> None:
    archive, *paths = Arguments(arguments, "r q j 9", stop_at_operand=True).operands or [""]
    if not archive.endswith(".zip") or any(path.startswith("-") and path != "-x" for path in paths):
        raise Unclear("only options before a .zip file are analysed")
    for path in takewhile(lambda path: path != "-x", paths):
        if re.search(r"[*?\[]", path):
            raise Unclear(f"{path} is not a plain path")
        machine.search(Search(path, follows_links=True))
    machine.write(archive)


def compress(suffix: str, expands: bool, machine: Machine, arguments: Sequence[str]) -> None:
    given = Arguments(
        arguments, "c|stdout k|keep d|decompress t|test f|force v q 1 2 3 4 5 6 7 8 9" + " l n" * (suffix == ".gz")
    )
    for path in given.operands:
        machine.read(path)
        if given.has("c t l"):
            continue
        place, entry = machine.find(path, follow=False)
        if entry.kind != "file" or (expands or given.has("d")) != path.endswith(suffix):
            raise Unclear(f"it is not clear what {path} would become")
        output = path.removesuffix(suffix) if path.endswith(suffix) else path + suffix
        if machine.find(output, follow=False)[1].kind == "link":
            raise Unclear(f"{output} is a link")
        machine.write(output)
        if not given.has("k"):
            machine.remove(place, typed=path)


def _on_disk(machine: Machine, archive: str) -> str:
    entry = machine.find(archive)[1]
    if entry.kind != "file" or not entry.real or archive == "-":
        raise Unclear(f"what {archive} holds is known only when it runs")
    return entry.real


def _unpack(machine: Machine, folder: str, names: Iterable[str], wanted: Sequence[str]) -> None:
    for count, name in enumerate(names):
        if count == MAX_CHANGES or re.search(r"^/|\.\.|[^ -~]|[\\;]", name):
            raise Unclear("the archive has too many members, or one with an odd name")
        path = join(folder, name)
        machine.make_folders(dirname(path) or ".")
        if machine.find(path.rstrip("/"), follow=False)[1].kind == "link":
            raise Unclear(f"{path} is a link")
        if not name.endswith("/"):
            machine.write(path)
    machine.is_lost |= bool(wanted)  # only some of these are made


ARCHIVERS: dict[str, Writer] = {
    "tar": tar,
    "unzip": unzip,
    "zip": zip_,
    **{name: partial(compress, suffix, False) for name, suffix in (("gzip", ".gz"), ("bzip2", ".bz2"), ("xz", ".xz"))},
    **{
        name: partial(compress, suffix, True)
        for name, suffix in (("gunzip", ".gz"), ("bunzip2", ".bz2"), ("unxz", ".xz"))
    },
}
