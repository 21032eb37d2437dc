"""`dreamenv record` for android, web and os."""

import asyncio
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from dreamenv.cli.options import with_shared_options
from dreamenv.cli.record.options import RecordOptions
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.agents.recording import Take

app = typer.Typer()


@app.command()
@with_shared_options
def web(
    options: RecordOptions,
    site: Annotated[str | None, Option(help="shop, todo, wiki, form or table. By default, each in turn.")] = None,
    folder: Annotated[
        Path | None, Option("--dir", metavar="DIR", help="Record this folder of static pages instead.")
    ] = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="Record this running site instead.")] = None,
    explore: Annotated[bool, Option("--explore", help="Let the explorer click and submit anything at --url.")] = False,
    allow: Annotated[
        list[str] | None, Option("--allow-origin", metavar="ORIGIN", help="Do not block this origin. Repeatable.")
    ] = None,
    browser: Annotated[str | None, Option(metavar="PROGRAM", help="Chromium, if it is not on PATH.")] = None,
) -> None:
    """Record Chromium, by default on small generated sites."""
    from dreamenv.agents.explorers.screen_moves import web_moves
    from dreamenv.agents.explorers.screens import ScreenExplorer
    from dreamenv.agents.recording import Take
    from dreamenv.core.world import World
    from dreamenv.record.sites.generated import generate
    from dreamenv.record.sites.server import Folder
    from dreamenv.record.web import WebEnvironment
    from dreamenv.record.web_actions import origin

    if sum(given is not None for given in (site, folder, url)) > 1:
        raise InputError("Choose one of --site, --dir and --url.")
    if url is not None and options.explores and not explore:
        raise InputError(
            f"The explorer would click and submit anything on {url}. "
            "Add --explore if that is safe, or choose the actions with --script, --interactive or --goal."
        )

    async def prepare(seed: int) -> "Take":
        explorer, others = ScreenExplorer(web_moves, seed), allow or ()
        if url is not None:
            live = WebEnvironment(url, browser=browser, allow=others)
            start = World(domain="web", description=f"A browser on {origin(url)}.")
            return Take(live, explorer, origin(url), start, from_start=False)
        if folder:
            static = WebEnvironment(Folder(folder), browser=browser, allow=others)
            start = World(domain="web", description=f"A browser on {Folder.host}, a site of static pages.")
            return Take(static, explorer, folder.resolve().name, start)
        made = generate(seed, site)
        return Take(WebEnvironment(made, browser=browser, allow=others), explorer, made.host, made.world())

    pages = (
        (path for path in sorted(folder.rglob("*")) if path.suffix in (".html", ".js") and path.is_file())
        if folder
        else ()
    )
    setup = [site, folder and str(folder.resolve()), [page.stat().st_mtime_ns for page in pages], url, allow]
    asyncio.run(options.record("web", prepare, setup, jobs=1 if url else 2))


@app.command("os")
@with_shared_options
def desktop(
    options: RecordOptions,
    command: Annotated[
        list[str] | None, Argument(metavar="[-- COMMAND]", help="By default, galculator and mousepad in turn.")
    ] = None,
) -> None:
    """Record a desktop program, in a sandbox with a virtual screen."""
    from dreamenv.agents.explorers.screen_moves import desktop_moves
    from dreamenv.agents.explorers.screens import ScreenExplorer
    from dreamenv.agents.recording import Take
    from dreamenv.core.world import World
    from dreamenv.record.desktop import HOME, DesktopEnvironment
    from dreamenv.record.desktop_programs import Desktop, generate

    async def prepare(seed: int) -> "Take":
        if command:
            chosen = Desktop(Path(command[0]).name, command, {}, f"A Linux desktop running: {shlex.join(command)}")
        else:
            chosen = generate(seed)
        documents = {f"{HOME}/{name}": text for name, text in chosen.files.items() if not name.startswith(".")}
        start = World(domain="os", description=chosen.description, state={**documents} or None)
        environment = DesktopEnvironment(chosen.command, chosen.files)
        return Take(environment, ScreenExplorer(desktop_moves, seed), chosen.source, start)

    asyncio.run(options.record("os", prepare, command, jobs=2))


@app.command()
@with_shared_options
def android(
    options: RecordOptions,
    package: Annotated[str, Option("--app", metavar="PACKAGE", help="The explorer taps anything in this app.")],
    serial: Annotated[str | None, Option(help="The device, if adb lists several. [env: ANDROID_SERIAL]")] = None,
) -> None:
    """Record one app on a device or emulator, over adb."""
    from dreamenv.agents.explorers.screen_moves import AndroidMoves
    from dreamenv.agents.explorers.screens import ScreenExplorer
    from dreamenv.agents.recording import Take
    from dreamenv.core.world import World
    from dreamenv.record.android import AndroidEnvironment

    if (options.jobs or 1) > 1:
        raise InputError("A device has one screen, so it records one episode at a time. Leave out --jobs.")

    async def prepare(seed: int) -> "Take":
        device = AndroidEnvironment(package, serial)
        start = World(domain="android", description=f"An Android device with the app {package} open.")
        explorer = ScreenExplorer(AndroidMoves(package, device.in_app), seed)
        return Take(device, explorer, package, start, from_start=False)

    asyncio.run(options.record("android", prepare, [package, serial]))
