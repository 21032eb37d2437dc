"""Accessibility trees with actions: WebArena's runs, NNetNav's rows and BrowserGym's steps as Go-Browse saves them."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any
from urllib.parse import urlsplit

from dreamenv.record.formats.base import Entry, Log, Part, Step, between, each, has, text_of

_OPERANDS = {
    "click": ["element_id"],
    "hover": ["element_id"],
    "scroll": ["direction"],
    "press": ["key_comb"],
    "goto": ["url"],
    "tab_focus": ["page_number"],
    "stop": ["answer"],
}
# WebArena logs typed text as numbers. The first 15 are keys such as Tab, which text does not hold.
_KEYS = dict(enumerate(map(chr, [*range(32, 128), *range(129, 1000), ord("\n")]), 15))
_WRITTEN_AS = {"key_press": "press", "goto_url": "goto", "page_focus": "tab_focus", "page_close": "close_tab"}


def read_webarena(entry: Entry) -> Iterator[Log]:
    """Pages and actions take turns in one list."""
    items = entry.value["trajectory"]
    steps = each(zip_longest([None, *items][:-1], items, items[1:]), f"{entry.place}: item", _webarena_step)
    url = next((item["url"] for item in items if has("url")(item)), "")
    yield Log(steps, "web", task=entry.value["intent"], source=urlsplit(url).netloc)


def _webarena_step(neighbours: Any, place: str) -> Iterator[Step]:
    before, item, after = neighbours
    if "axtree" not in item:
        text = _page(after["axtree"], after["url"]) if has("axtree")(after) else None
        yield Step(place, _written(item["action"]), text, screen=_page(before["axtree"], before["url"]))


def _written(action: Any) -> str:
    """As WebArena's agents write it."""
    name = _WRITTEN_AS.get(action["action_name"], action["action_name"])
    if name == "type":
        typed = "".join(key if isinstance(key, str) else _KEYS[key] for key in action["text"])
        enter = typed.endswith("\n")
        return f"type [{action['element_id']}] [{typed[:-1] if enter else typed}] [{int(enter)}]"
    return " ".join([name, *(f"[{action[operand]}]" for operand in _OPERANDS.get(name, ()))])


def _page(tree: str, url: str) -> str:
    return f"{tree.rstrip()}\nURL: {url}"


def _fenced(reply: str) -> str:
    """The action in a reply, which comes last."""
    return reply.rpartition("```")[0].rpartition("```")[2].strip()


def is_nnetnav(record: Any) -> bool:
    messages = record["messages"] if has("id", "messages")(record) else None
    if not (isinstance(messages, list) and len(messages) > 1 and has("content")(messages[-2])):
        return False
    prompt = messages[-2]["content"]
    return isinstance(prompt, str) and prompt.startswith("OBSERVATION:") and "\nPREVIOUS ACTIONS:" in prompt


def split_nnetnav(entry: Entry) -> Iterator[Part]:
    prompt, reply = (text_of(message["content"]) for message in entry.value["messages"][-2:])
    page, _, rest = prompt.removeprefix("OBSERVATION:").rpartition("\nOBJECTIVE:")
    task, _, earlier = rest.partition("\nPREVIOUS ACTIONS:")
    count = 0  # a refused reply is quoted in the list, and may hold numbered lines of its own
    for number in re.findall(r"^(\d+): ", earlier, re.MULTILINE):
        count += int(number) == count + 1
    url = page.rpartition("\nURL: ")[2].strip()
    row = {"number": count - 1, "screen": page.strip(), "action": _fenced(reply), "task": task.strip(), "url": url}
    yield Part(f"{entry.path} {entry.value['id']}", row)


def split_browsergym(entry: Entry) -> Iterator[Part]:
    step, run = entry.value["step_data"], entry.value["traj_data"]
    tree = step["obs"]["axtree_txt"]
    row = {
        "number": int(step["step_number"]),
        "screen": tree.rstrip(),
        "action": step["parsed_action"],
        "task": run["goal"],
        "url": between(tree.partition("\n")[0], "url='", "'"),
        "after_error": bool(step["obs"].get("last_action_error")),
    }
    yield Part(f"{entry.path} {run['traj_num']} {run['goal']}", row)


def join_pages(entries: Iterator[Entry]) -> Iterator[Log]:
    """Each row holds the page before its action, so a step needs the next row too."""
    rows = list(entries)
    if len({row.value["number"] for row in rows}) == len(rows):  # or else runs share an id, and only order parts them
        rows.sort(key=lambda row: row.value["number"])
    steps: list[Step] = []
    first = rows[0].value
    for entry, following in zip_longest(rows, rows[1:]):
        row, after = entry.value, following and following.value
        follows = after and after["number"] == row["number"] + 1
        text, failed = (after["screen"], after.get("after_error", False)) if follows else (None, False)
        steps.append(Step(entry.place, row["action"], text, failed, screen=row["screen"]))
        if not after or after["number"] <= row["number"]:
            site = urlsplit(first["url"]).netloc
            yield Log(steps, "web", task=first["task"], source=site, from_start=first["number"] == 0)
            steps, first = [], after
