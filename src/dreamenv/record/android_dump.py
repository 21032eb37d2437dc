"""Reading the XML that `uiautomator dump` writes."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from dreamenv.record.android_views import View

_TEXT_FIELDS = ("EditText", "AutoCompleteTextView")
_BOUNDS = re.compile(r"\[(-?\d{1,10}),(-?\d{1,10})\]\[(-?\d{1,10}),(-?\d{1,10})\]")


class Window(NamedTuple):
    package: str
    frame: View
    views: list[View]
    """Those that can be seen, and say or do something; or else just the frame."""


def parse_dump(output: str) -> Window | None:
    """None unless `output` holds a whole dump. Messages around it are ignored."""
    start, end = output.find("<hierarchy"), output.rfind("</hierarchy>")
    try:
        nodes = list(ElementTree.fromstring(output[start:end] + "</hierarchy>").iter("node"))
    except (ElementTree.ParseError, ValueError):
        return None
    if not nodes or end < start:
        return None
    views = [_view(node) for node in nodes]
    seen = [view for view in views if view.bounds[0] < view.bounds[2] and view.bounds[1] < view.bounds[3]]
    return Window(nodes[0].get("package", ""), views[0], [view for view in seen if view.matters] or views[:1])


def _view(node: ElementTree.Element) -> View:
    bounds = _BOUNDS.fullmatch(node.get("bounds", ""))
    left, top, right, bottom = map(int, bounds.groups()) if bounds else (0, 0, 0, 0)
    flags = ("clickable", "long-clickable", "scrollable", "checked", "selected", "focused")
    text = node.get("text", "")
    return View(
        class_name=node.get("class", ""),
        text="\N{BULLET}" * len(text) if node.get("password") == "true" else text,
        description=node.get("content-desc", ""),
        resource_id=node.get("resource-id", ""),
        bounds=(left, top, right, bottom),
        editable=node.get("class", "").endswith(_TEXT_FIELDS),  # a dump has no flag for it
        enabled=node.get("enabled") != "false",
        **{flag.replace("-", "_"): node.get(flag) == "true" for flag in flags},
    )
