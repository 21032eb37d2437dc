"""A GUI fault is a dialog or an error page, in the screen's own representation. It stays until it is dismissed."""

import json
import re
from html import escape
from itertools import pairwise

from dreamenv.core.trajectory import Action, Observation, Turn
from dreamenv.domains.gui import Android, Web
from dreamenv.simulate.faults.forms import Form

_BUTTON = (590, 420, 100, 40)
"""Left, top, width and height."""
_ID = 9002
"""Of the button on a page, well clear of the page's own."""
_KEYS = re.compile(
    r"(?i)(?:press|key)\w*\W+(?:key\W+)?(?:esc|escape|enter|return|back)\b|\bnavigate_back|keyboard_enter"
)
_RELOAD = re.compile(r"(?i)reload|refresh|\bF5\b")
_LEAVES = re.compile(r"browser_navigate|\bgoto\b|go_back|open_app|navigate_home")


class ScreenForm(Form):
    def failure(self, kind: str, message: str, action: Action, before: str, after: str) -> Observation | None:
        text, is_page = json.dumps(message, ensure_ascii=False), kind == "load_failure"
        stays = before.split("\n")[:2] == after.split("\n")[:2]  # where the address or the title is
        if is_page and stays and not (_LEAVES.search(action.text) or _RELOAD.search(action.text)):
            return None
        role, button = ("heading", "Reload") if is_page else ("alertdialog", "OK")
        left, top, width, height = _BUTTON
        head, tree, tail = self.frame(action, after)
        tree = "" if is_page or not tree else tree.rstrip("\n") + "\n"
        if re.match(r"\s*<\w", after):
            screen = f"<p id=0>{escape(message)}</p>\n<button id=1>{button}</button>"
        elif isinstance(self.domain, Android):  # a dialog is a window of its own
            screen = (
                f"[0] TextView text={text} id=android:id/message bounds=[90,300][990,400]\n"
                f'[1] Button text="OK" id=android:id/button1'
                f" bounds=[{left},{top}][{left + width},{top + height}] clickable"
            )
        elif "[ref=" in after or after.startswith("### "):
            head = re.sub(r"(?m)^(- Page Title:).*", r"\1 This site can't be reached", head) if is_page else head
            dialog = f'- {role} {text} [ref=e{_ID - 1}]:\n  - button "{button}" [ref=e{_ID}]\n'
            screen = f"{head}{tree}{dialog}{tail}"
        elif isinstance(self.domain, Web):
            screen = f"{tree}[{_ID - 1}] {role} {message!r}\n\t[{_ID}] button {button!r}"
        else:
            line = " ".join(message.split())
            screen = (
                f'{head}{tree}alert\t{line}\t""\t\t\t(440, 300)\t(400, 180)\n'
                f"push-button\tOK\tOK\t\t\t({left}, {top})\t({width}, {height})"
            )
        return Observation(text=screen.rstrip("\n"))

    def frame(self, action: Action, text: str) -> tuple[str, str, str]:
        parts = re.fullmatch(r"(?s)(.*?```yaml\n|tag\t[^\n]*\n|)(.*?)((?<=\n)```\s*|)", text)
        assert parts  # each part may be empty
        return parts[1], parts[2], parts[3]

    def sequel(self, last: Turn, action: Action, screen: str) -> str | None:
        firing = last.observation.fault
        if last.observation.text == screen or _LEAVES.search(action.text):
            return None
        undoes = _RELOAD if firing and firing.kind == "load_failure" else _KEYS
        return screen if undoes.search(action.text) or self._hits_the_button(action) else last.observation.text

    def _hits_the_button(self, action: Action) -> bool:
        if isinstance(self.domain, Web):
            return bool(re.search(rf"(?<!\d){_ID}\b", action.text))
        if not re.search(r"(?i)click|touch|tap", action.text):
            return False
        left, top, width, height = _BUTTON
        numbers = map(float, re.findall(r"\d+(?:\.\d+)?", action.text))
        by_index = isinstance(self.domain, Android) and re.search(r'(?:"index": |\bid=)"?1\b', action.text)
        return bool(by_index) or any(
            left <= x <= left + width and top <= y <= top + height for x, y in pairwise(numbers)
        )
