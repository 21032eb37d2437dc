"""A real browser: Chromium through Playwright, seen as accessibility snapshots."""

import asyncio
import os
import re
import shutil
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from typing import TYPE_CHECKING

from pydantic import JsonValue

from dreamenv.core.errors import InputError, RealEnvironmentError, install_advice
from dreamenv.core.trajectory import Action, Observation
from dreamenv.domains import find_domain
from dreamenv.record.calls import Call, parse_calls
from dreamenv.record.screens import clip, settled
from dreamenv.record.sites.server import Site, serving
from dreamenv.record.web_actions import ACTIONS, LOAD_MS, Missed, Tab, origin

if TYPE_CHECKING:
    from playwright.async_api import Browser, Page, Request, Route

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
QUIET = 0.06
ELEMENT_MS = 5000
"""How long an element may take to become usable."""
STEP_LIMIT = 60

_FLAGS = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
# The name is matched first, so that text which looks like a ref is left alone.
_REF = re.compile(r"""^( *- '?[\w-]+(?: "(?:[^"\\\n]|\\.)*")?(?: \[[^\]\n]*\])*? \[ref=)((f\d+)?e\d+)\]""", re.M)


class WebEnvironment:
    """A site that is served from this process, or the one at a URL. Only it and `allow` can be reached."""

    def __init__(self, site: Site | str, *, browser: str | None = None, allow: Sequence[str] = ()) -> None:
        self._site, self._program = site, browser
        self._url = site if isinstance(site, str) else f"http://{site.host}/"
        for url in (self._url, *allow):
            if not origin(url):
                raise InputError(f"'{url}' is not a web address. Write it in full, as in http://localhost:8000.")
        self._origins = frozenset(map(origin, (self._url, *allow)))
        self._domain = find_domain("web")
        self._running = AsyncExitStack()
        self._browser: Browser | None = None
        self._tab: Tab | None = None
        self._loading: set[Request] = set()

    async def reset(self) -> str:
        try:
            from playwright.async_api import Error
        except ImportError:
            raise RealEnvironmentError(f"Recording the web needs Playwright. {install_advice('web')}") from None
        try:
            self._browser = self._browser or await self._launch()
            if self._tab:
                await self._tab.page.context.close()
            if not isinstance(self._site, str):
                self._site.reset()
            self._tab = Tab(await self._open(self._browser), self._origins)
            return await self._screen(self._tab)
        except Error as error:
            raise RealEnvironmentError(
                f"Chromium could not open {origin(self._url)}: {_cause(error)}. "
                "Check that the site is up and that Chromium starts. A redirect to another origin needs --allow-origin."
            ) from None

    async def step(self, action: Action | JsonValue) -> Observation:
        action = self._domain.action(action)
        if not self._tab:
            raise RealEnvironmentError("The browser is not open. Call reset() first.")
        from playwright.async_api import Error

        calls = [Call(action.name, named=action.arguments)] if action.name else parse_calls(action.text)
        if len(calls) > 1:
            raise InputError("a web action is one call.")
        perform = calls[0].bind(ACTIONS, self._tab)
        try:
            async with asyncio.timeout(STEP_LIMIT):
                # An element that is gone, covered or of the wrong kind. A dead browser fails again below.
                with suppress(Missed, Error):
                    await perform()
                return Observation(text=await self._screen(self._tab))
        except TimeoutError:
            raise RealEnvironmentError(
                f"{origin(self._tab.page.url)} did not answer in {STEP_LIMIT} seconds."
            ) from None

    async def close(self) -> None:
        self._browser = self._tab = None
        await self._running.aclose()

    async def _launch(self) -> "Browser":
        from playwright.async_api import async_playwright

        program = next(filter(None, map(shutil.which, [self._program] if self._program else PROGRAMS)), None)
        if not program:
            raise RealEnvironmentError(
                f"{self._program or 'Chromium'} was not found. Install Chromium (on Debian: apt-get install chromium), "
                "or give its path with --browser."
            )
        addresses = {address: address for address in (name.partition("://")[2] for name in self._origins)}
        if not isinstance(self._site, str):
            addresses[f"{self._site.host}:80"] = f"127.0.0.1:{self._running.enter_context(serving(self._site))}"
        # No other name or address resolves, which also stops what routing never sees: redirects and WebSockets.
        rules = ", ".join(f"MAP {name} {address}" for name, address in {**addresses, "*": "~NOTFOUND"}.items())
        playwright = await self._running.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(
            executable_path=program,
            args=[*_FLAGS, f"--host-resolver-rules={rules}"],
            chromium_sandbox=not (hasattr(os, "geteuid") and os.geteuid() == 0),  # root cannot have one
            handle_sigint=False,
        )
        return await self._running.enter_async_context(browser)

    async def _open(self, browser: "Browser") -> "Page":
        context = await browser.new_context(
            accept_downloads=False, service_workers="block", locale="en-US", timezone_id="UTC", reduced_motion="reduce"
        )
        context.set_default_timeout(ELEMENT_MS)
        await context.route(lambda url: origin(url) not in self._origins, _refuse)
        page = await context.new_page()
        self._loading = loading = set()

        def began(request: "Request") -> None:
            if request.resource_type in ("document", "script", "xhr", "fetch"):
                loading.add(request)

        page.on("request", began)
        page.on("requestfinished", lambda request: loading.discard(request))
        page.on("requestfailed", lambda request: loading.discard(request))
        page.on("popup", lambda popup: popup.close())
        await page.goto(self._url, timeout=LOAD_MS)
        return page

    async def _screen(self, tab: Tab) -> str:
        from playwright.async_api import Error

        async def when_loaded() -> str | None:
            with suppress(Error):  # the page changed while it was read
                return None if self._loading else await _snapshot(tab)
            return None

        try:
            screen = await settled(when_loaded, QUIET)
            if screen and not self._loading:
                return screen
            self._loading.clear()  # a request that stays open should delay one step, not all
            return await _snapshot(tab)
        except Error as error:
            raise RealEnvironmentError(
                f"Chromium has stopped answering at {origin(tab.page.url)}: {_cause(error)}."
            ) from None


async def _refuse(route: "Route") -> None:
    await route.abort("aborted")  # the one kind of failure that leaves the current page on show


async def _snapshot(tab: Tab) -> str:
    tree = await tab.page.aria_snapshot(mode="ai", timeout=LOAD_MS)
    # Playwright prefixes refs with a count of the pages so far. Without it, a page reads the same however reached.
    found = _REF.findall(tree)
    prefix = found[0][2] if found else ""
    shown = {ref: ref.removeprefix(frame) if frame == prefix else ref for _, ref, frame in found}
    tab.refs = {short: ref for ref, short in shown.items()}
    tree = clip(_REF.sub(lambda match: f"{match[1]}{shown[match[2]]}]", tree))
    title = await tab.page.title()
    return f"### Page\n- Page URL: {tab.page.url}\n- Page Title: {title}\n### Snapshot\n```yaml\n{tree}\n```"


def _cause(error: Exception) -> str:
    """Without the page's address, which may hold a token."""
    return re.sub(r"(?: at)? https?://\S+", "", str(error).partition("\n")[0]).rstrip(".")
