"""Finding and masking credentials."""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

from dreamenv.core.trajectory import Trajectory

# The detectors whose patterns seldom match anything else.
_DETECTORS = "AWSKey AzureStorageKey BasicAuth DiscordBotToken GitLabToken Mailchimp PypiToken SendGrid Slack"
_DETECTORS += " SquareOAuth TelegramBotToken"
# Formats that detect-secrets lacks, or of which it matches only the beginning.
_FORMATS = (
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:[\w+/=:,\s\\]|-(?!----)){16,}+(?:-----END [A-Z0-9 ]+-----)?",
    r"\beyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*",
    r"\b(?:sk-|[sr]k_live_|gh[pousr]_|github_pat_|hf_|npm_|AIza|xai-|gsk_|xox[a-z]-)"
    r"(?=[\w-]*[0-9A-Z])(?!(?:[a-z]+_){2})[\w-]{24,}",
    r"\b(?:Bearer|Authorization: Basic) (?=[\w.~+/-]*\d)(?P<secret>[\w.~+/-]{16,}=*)",
)
_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret(?:[_-]?key)?|(?:api|access|private)[_-]?key"
    r"|(?<!page)(?<!page_)(?<!next)(?<!next_)(?<!continuation_)(?<!continuation)token)"
)
_ASSIGNED = re.compile(
    rf"""{_NAME}\\?["']?[ \t]{{0,8}}[:=][ \t]{{0,8}}"""
    r"""(?P<quote>\\?["'])?(?P<value>[^\s"'\\,;&<>(){}\[\]]{6,}+)(?![(\[{])""",
    re.IGNORECASE,
)
_SECRET_FIELD = re.compile(rf"{_NAME}$", re.IGNORECASE)
_STAND_IN = re.compile(
    r"[$%{<*]|.*(?:example|your|xxxx|placeholder|\.\.\.)|(?:password|pass|secret|string)$|SECRET_\w{8}$", re.I
)


@cache
def _patterns() -> list[re.Pattern[str]]:
    by_kind: dict[str, Any] = get_mapping_from_secret_type_to_class()
    plugins = {plugin.__name__: plugin for plugin in by_kind.values()}
    library = [pattern for name in _DETECTORS.split() for pattern in plugins[f"{name}Detector"].denylist]
    return [*map(re.compile, _FORMATS), *library]


def find_secrets(text: str) -> Iterator[str]:
    for pattern in _patterns():
        for match in pattern.finditer(text):
            # A group at the end of a pattern is the secret itself; one at the start is only its prefix.
            inner = bool(pattern.groups) and match.start(1) > match.start() and match.end(1) >= match.end() - 1
            if not (inner and _STAND_IN.match(match[1])):
                yield match[int(inner)]
    for match in _ASSIGNED.finditer(text):
        if _looks_secret(match["value"], is_password=match[0].lower().startswith("pass"), quoted=bool(match["quote"])):
            yield match["value"]


def _looks_secret(value: str, is_password: bool, quoted: bool) -> bool:
    if _STAND_IN.match(value) or (not quoted and re.fullmatch(r"[A-Za-z_]+\d?(?:\.\w+)+|[a-z]+(?:_[a-z]+\d?)+", value)):
        return False  # a template, or the name of a variable
    has_digit = any(map(str.isdigit, value))
    return (has_digit or quoted) if is_password else has_digit and len(value) >= 12


@lru_cache(maxsize=4096)
def placeholder(secret: str) -> str:
    """The same on every machine. A short secret is hashed slowly, since it could be guessed from a fast hash."""
    rounds = 50_000 if len(secret) < 20 else 1
    return "SECRET_" + hashlib.pbkdf2_hmac("sha256", secret.encode(errors="replace"), b"dreamenv", rounds).hex()[:8]


def mask(trajectory: Trajectory) -> tuple[Trajectory, int]:
    """The trajectory with each secret replaced wherever it occurs, and how many secrets there were."""
    data = trajectory.model_dump(exclude_defaults=True)
    secrets: set[str] = set()

    def collect(text: str, field: str) -> str:
        secrets.update(find_secrets(text))
        if _SECRET_FIELD.search(field) and len(text) >= 6 and _looks_secret(text, "pass" in field.lower(), quoted=True):
            secrets.add(text)
        return text

    _map_text(data, collect)
    if not secrets:
        return trajectory, 0
    anywhere = re.compile("|".join(map(re.escape, sorted(secrets, key=len, reverse=True))))
    masked = _map_text(data, lambda text, _: anywhere.sub(lambda m: placeholder(m[0]), text))
    return Trajectory.model_validate(masked), len(secrets)


def _map_text(value: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _map_text(inner, change, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_map_text(inner, change, field) for inner in value]
    return change(value, field) if isinstance(value, str) else value
