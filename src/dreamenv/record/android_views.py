"""An Android screen as text: one view a line."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

FLAGS = ("clickable", "long_clickable", "editable", "scrollable", "checked", "selected", "focused")


@dataclass(frozen=True)
class View:
    class_name: str
    text: str = ""
    description: str = ""
    resource_id: str = ""
    bounds: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Left, top, right and bottom, in pixels."""
    clickable: bool = False
    long_clickable: bool = False
    editable: bool = False
    scrollable: bool = False
    checked: bool = False
    selected: bool = False
    focused: bool = False
    enabled: bool = True

    @property
    def matters(self) -> bool:
        """False for a view that says nothing and does nothing, as most layouts do."""
        acts = self.clickable or self.long_clickable or self.editable or self.scrollable or self.checked
        return bool(self.text or self.description or acts)


def render(views: Iterable[View]) -> str:
    """Every view given, numbered from 0. An action's `index` is such a number, so filter on `matters` first."""
    return "\n".join(f"[{index}] {_describe(view)}" for index, view in enumerate(views))


def _describe(view: View) -> str:
    words = [view.class_name.rpartition(".")[2] or "View"]
    words += [f"{name}={_quote(text)}" for name, text in (("text", view.text), ("desc", view.description)) if text]
    if view.resource_id:
        words.append(f"id={'_'.join(view.resource_id.split())}")
    words.append("bounds=[{},{}][{},{}]".format(*view.bounds))
    words += [flag for flag in FLAGS if getattr(view, flag)]
    return " ".join(words if view.enabled else [*words, "disabled"])


def _quote(text: str) -> str:
    """On one line, whichever characters the reader takes for line ends."""
    return json.dumps(text, ensure_ascii=False).translate({0x85: r"\u0085", 0x2028: r"\u2028", 0x2029: r"\u2029"})
