"""What each web action does to a page: Playwright MCP's calls, and the BrowserGym calls that match them."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Literal
from urllib.parse import urljoin, urlsplit

from pydantic import Field

from dreamenv.core.errors import InputError
from dreamenv.record.screens import Seconds, Text

if TYPE_CHECKING:
    from playwright.async_api import Locator, Page

LOAD_MS = 20_000

Pixels = Annotated[float, Field(ge=-100_000, le=100_000)]


class Missed(Exception):
    """The action names nothing that is there."""


def origin(url: str) -> str:
    """`scheme://host:port`, or '' for anything but a web address."""
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        return ""
    # A browser reads a backslash as a slash, and so would see another host.
    if parts.scheme not in ("http", "https") or not host or set(parts.netloc) & set("\\*?, "):
        return ""
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}"


@dataclass
class Tab:
    page: "Page"
    origins: frozenset[str]
    refs: dict[str, str] = field(default_factory=dict)
    """Playwright's name for each ref in the last snapshot."""

    def _find(self, ref: str) -> "Locator":
        if ref not in self.refs:
            raise Missed
        return self.page.locator(f"aria-ref={self.refs[ref]}")

    async def browser_click(
        self,
        element: Text = "",
        ref: Text = "",
        doubleClick: bool = False,
        button: Literal["left", "right", "middle"] = "left",
    ) -> None:
        await self._find(_given(ref)).click(button=button, click_count=1 + doubleClick)

    async def browser_hover(self, element: Text = "", ref: Text = "") -> None:
        await self._find(_given(ref)).hover()

    async def browser_type(self, element: Text = "", ref: Text = "", text: Text = "", submit: bool = False) -> None:
        box = self._find(_given(ref))
        await box.fill(text)
        if submit:
            await box.press("Enter")

    async def browser_select_option(
        self, element: Text = "", ref: Text = "", values: tuple[Text, ...] | Text = ()
    ) -> None:
        await self._find(_given(ref)).select_option(values if isinstance(values, str) else list(values))

    async def browser_press_key(self, key: Text) -> None:
        await self.page.keyboard.press(key)

    async def browser_navigate(self, url: Text) -> None:
        try:
            url = urljoin(self.page.url, url)
        except ValueError:
            raise Missed from None
        if origin(url) not in self.origins:
            raise Missed
        await self.page.goto(url, timeout=LOAD_MS)

    async def browser_navigate_back(self) -> None:
        session = await self.page.context.new_cdp_session(self.page)
        history = await session.send("Page.getNavigationHistory")
        await session.detach()
        earlier = history["entries"][: history["currentIndex"]]
        if earlier and earlier[-1]["url"] != "about:blank":  # which every tab starts on
            await self.page.go_back(timeout=LOAD_MS)

    async def browser_wait_for(self, time: Seconds) -> None:
        await asyncio.sleep(time)

    async def browser_snapshot(self) -> None:
        """Every action is answered with a snapshot."""

    async def click(self, bid: Text) -> None:
        await self.browser_click(ref=bid)

    async def fill(self, bid: Text, value: Text) -> None:
        await self.browser_type(ref=bid, text=value)

    async def scroll(self, delta_x: Pixels, delta_y: Pixels) -> None:
        await self.page.mouse.wheel(delta_x, delta_y)


def _given(ref: str) -> str:
    if not ref:
        raise InputError('the action needs a ref from the snapshot, such as ref="e7".')
    return ref


ACTIONS: dict[str, Callable[..., Awaitable[None]]] = {
    **{name: method for name, method in vars(Tab).items() if inspect.iscoroutinefunction(method)},
    "goto": Tab.browser_navigate,
    "go_back": Tab.browser_navigate_back,
}
