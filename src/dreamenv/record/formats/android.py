"""Android: the output folders of DroidBot and Kea, and AndroidControl's episodes."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from dreamenv.record.android_views import FLAGS, View, render
from dreamenv.record.formats.base import Entry, Log, Part, Step, each, has

_KEYS = {"BACK": "navigate_back", "HOME": "navigate_home", "ENTER": "keyboard_enter"}
_GESTURES = {"touch": "click", "long_touch": "long_press", "set_text": "input_text", "scroll": "scroll"}
_APP_COMMAND = re.compile(r"am (start|force-stop) ([\w.]+)(?:/\S+)?")


def is_droidbot(record: Any) -> bool:
    return has("state_str", "views")(record) or has("event", "start_state", "stop_state")(record)


def split_droidbot(entry: Entry) -> Iterator[Part]:
    record, folder = entry.value, entry.path.resolve().parent
    output = str(folder.parent if folder.name in ("events", "states", "all_states") else folder)
    if "views" in record:
        views = [view for view in map(_droidbot_view, (v for v in record["views"] if v["visible"])) if view.matters]
        state = {
            "name": str(record["state_str"]),
            "screen": render(views),
            "views": [_identity(view) for view in views],
            "package": str(record.get("foreground_activity") or "").partition("/")[0],
        }
        yield Part(output, state)
    else:
        event = record["event"]
        yield Part(
            output,
            {
                "tag": str(record["tag"]),
                "states": [str(record["start_state"]), str(record["stop_state"])],
                "action": _droidbot_action(event) or record["event_str"],
                "target": _identity(_droidbot_view(event["view"])) if event.get("view") else None,
            },
        )


def _droidbot_view(view: Any) -> View:
    (left, top), (right, bottom) = view["bounds"]
    return View(
        view.get("class") or "",
        view.get("text") or "",
        view.get("content_description") or "",
        view.get("resource_id") or "",
        (int(left), int(top), int(right), int(bottom)),
        **{flag: bool(view.get(flag, flag == "enabled")) for flag in (*FLAGS, "enabled")},
    )


def _identity(view: View) -> list[Any]:
    return [view.class_name, view.resource_id, view.text, *view.bounds]


def _droidbot_action(event: Any) -> dict[str, Any] | str | None:
    kind = event["event_type"]
    if kind == "key":
        return {"action_type": _KEYS[event["name"]]} if event["name"] in _KEYS else f"key {event['name']}"
    if command := _APP_COMMAND.fullmatch(event.get("intent") or event.get("stop_intent") or ""):
        return {"action_type": "open_app" if command[1] == "start" else "kill_app", "app_name": command[2]}
    if kind not in _GESTURES:
        return None
    given = {name: event[name] for name in ("x", "y", "text") if event.get(name) is not None}
    return {
        "action_type": _GESTURES[kind],
        **given,
        **({"direction": event["direction"].lower()} if kind == "scroll" else {}),
    }


def join_droidbot(entries: Iterator[Entry]) -> Iterator[Log]:
    states: dict[str, Any] = {}
    events = []
    for entry in entries:
        if "screen" in entry.value:
            states.setdefault(entry.value["name"], entry.value)
        else:
            events.append(entry)
    events.sort(key=lambda event: event.value["tag"])
    actions = [event.value["action"] for event in events]
    # The app under test is the one that DroidBot stops and starts, whatever else comes to the front.
    apps = [action["app_name"] for action in actions if has("app_name")(action)]
    packages = Counter(apps or [state["package"] for state in states.values()])
    # DroidBot's first event stops the app. A run that starts otherwise has lost its beginning.
    whole = bool(actions) and has("app_name")(actions[0])
    steps: list[Step] = []
    unread = _unread_events(events)
    for event in events:
        while unread and unread[0].name < event.path.name:
            steps.append(Step(str(unread.pop(0)), problem="this event was not given, or is damaged."))
        steps.append(_droidbot_step(event, states))
    yield Log(steps, "android", source=max(packages, key=packages.__getitem__, default=""), from_start=whole)


def _unread_events(events: list[Entry]) -> list[Path]:
    """Events have no numbers, so only their folder shows a gap."""
    names = {event.path.name for event in events}
    return sorted(p for p in events[0].path.parent.glob("event_*.json") if p.name not in names) if events else []


def _droidbot_step(entry: Entry, states: dict[str, Any]) -> Step:
    action, target = entry.value["action"], entry.value["target"]
    for name in entry.value["states"]:
        if name not in states:
            return Step(entry.place, problem=f"no state file that was given holds its state {name}.")
    before, after = (states[name] for name in entry.value["states"])
    if target and isinstance(action, dict):
        left, top, right, bottom = target[-4:]
        if before["views"].count(target) == 1:
            action = {**action, "index": before["views"].index(target)}
        else:
            action = {"x": (left + right) // 2, "y": (top + bottom) // 2, **action}
    return Step(entry.place, action, after["screen"], screen=before["screen"])


def read_androidcontrol(entry: Entry) -> Iterator[Log]:
    episode = entry.value
    trees, actions = episode["accessibility_trees"], episode["actions"]

    def step(index: int, place: str) -> Iterator[Step]:
        yield Step(place, actions[index], _screen(trees[index + 1]), screen=_screen(trees[index]))

    views = [view for tree in trees if isinstance(tree, list) for view in tree if isinstance(view, dict)]
    packages = Counter(view.get("package_name") or _resource(view).rpartition(":id/")[0] for view in views)
    apps = [
        name for name, _ in packages.most_common() if name and not re.search("^android$|systemui|inputmethod", name)
    ]
    apps += [action["app_name"] for action in actions if has("app_name")(action)]
    source = apps[0] if apps else f"androidcontrol episode {episode.get('episode_id')}"
    steps = each(range(len(actions)), f"{entry.place}: action", step)
    yield Log(steps, "android", task=episode.get("goal") or "", source=source)


def _resource(view: Any) -> str:
    return str(view.get("resource_name") or view.get("resource_id") or "")


def _screen(tree: Any) -> str:
    views = (
        View(
            view.get("class_name") or "",
            view.get("text") or "",
            view.get("content_description") or view.get("hint_text") or "",
            _resource(view),
            (int(box["x_min"]), int(box["y_min"]), int(box["x_max"]), int(box["y_max"])),
            **{flag: bool(view.get(f"is_{flag}", flag == "enabled")) for flag in (*FLAGS, "enabled")},
        )
        for view in tree
        if view.get("is_visible", True) and (box := view["bbox_pixels"])
    )
    return render(view for view in views if view.matters)
