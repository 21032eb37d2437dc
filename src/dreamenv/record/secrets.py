"""Finding and masking credentials."""

import hashlib
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import islice
from typing import Any
from urllib.parse import unquote

from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

from dreamenv.core.trajectory import Trajectory

REMEMBERED = 100

# Each pattern is tried only on text whose lower case holds one of its clues, which is much faster.
# These are the detectors whose patterns seldom match anything else. The clue for two is a long token.
_DETECTORS = {
    "AWSKey": "akia asia abia acca a3t aws",
    "AzureStorageKey": "accountkey=",
    "BasicAuth": "://",
    "DiscordBotToken": "",
    "GitLabToken": "glpat- gldt- glft- glsoat- glrt- gr1348941 glcbt- glimt- glptt- glagent- gloas-",
    "Mailchimp": "-us",
    "PypiToken": "pypi-",
    "SendGrid": "sg.",
    "Slack": "xox hooks.slack",
    "SquareOAuth": "sq0csp-",
    "TelegramBotToken": "",
}
# Formats that detect-secrets lacks, or of which it matches only the beginning.
_FORMATS = {
    r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:[\w+/=:,\s\\]|-(?!----)){16,}+"
    r"(?:-----END [A-Z0-9 ]+-----)?": "-----begin",
    r"(?<![\w-])eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*": ".eyj",
    r"(?<![\w-])(?:sk-|[sr]k_live_|whsec_|gh[pousr]_|github_pat_|hf_|npm_|AIza|xai-|gsk_|xox[a-z]-)"
    r"(?=[\w-]*[0-9A-Z])(?!(?:[a-z]+[_-]){3})[\w-]{24,}": (
        "sk- k_live_ whsec_ ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ hf_ npm_ aiza xai- gsk_ xox"
    ),
    r"\b(?:Bearer|Basic) (?=[\w.~+/-]*\d)(?P<secret>[\w.~+/-]{16,}=*)": "bearer basic",
    # A password field in a browser's snapshot, and the action that fills one.
    r'(?im)^ *- textbox "[^"\n]{0,80}password[^"\n]{0,80}"[^\n:]{0,80}: "?([^\n"]{6,})"?$': "textbox",
    r'(?i)password[^"\n]{0,80}", ref="\w+", text="([^"\n]{6,})"': "browser_type",
    # A .env file or an export: the value runs to the next space.
    r"""PASS(?:WORD|WD)?=(?![a-z_.]+[(\[])([^\s"'$`][^\s"']{5,}+)(?!\S)""": "pass",
    r"""_KEY ?[=:] ?["']?(?=[\w+/-]{0,60}\d)([A-Za-z0-9+/-]{20,}=*)""": "_key",
    **{
        rf"""{lead}(?=[^\s"']{{0,60}}\d)([^\s"']{{8,}})""": clue
        for lead, clue in (
            ("Authorization: [Tt]oken ", "authorization"),
            ("--(?:password|api-key|token)[ =]", "--pass --api --token"),
            ("mysql .{0,80}-p", "mysql"),
            (r"curl .{0,200}-u [\w.-]+:", "curl"),
            (r"login \S+\s+password ", "login"),
        )
    },
    # A signed or keyed link.
    r"(?i)[?&;](?:x-(?:amz|goog)-)?(?:sig|signature|key|auth|jwt)=(?=[\w%+/=.~-]{0,99}\d)([\w%+/=.~-]{20,})": (
        "sig= signature= key= auth= jwt="
    ),
    r"://:([^\s@/]{4,200})@": "://:",
    r"(?i)\b(?:session_?id|phpsessid|jsessionid|connect\.sid)=(?=[\w%.-]*\d)([\w%.-]{16,})": "sess connect.sid",
}
_NOT_A_CREDENTIAL = "".join(f"(?<!{word})(?<!{word}_)" for word in ("page", "next", "continuation", "sync", "cursor"))
_NAME = (
    r"(?:pass(?:word|wd|phrase)|(?<=_)pass|pwd|secret(?:[_-]?key(?:_base)?)?|(?:api|access|private)[_-]?key"
    rf"|{_NOT_A_CREDENTIAL}token)"
)
# Assignments, typed or not; then PHP's define(), an XML element and a Dockerfile's ENV.
_GIVES = (
    r"""(?:\\?["']\]?)?(?:(?:: ?\w{1,20})?[ \t]{0,40}(?::=|=>|=(?!=))|[ \t]{0,40}:)"""
    r"""|', ?(?=')|>(?=[^\s<]+</)|(?-i:(?<=[A-Z]) )"""
)
_ASSIGNED = re.compile(
    rf"""{_NAME}(?:{_GIVES})[ \t]{{0,40}}(?:(?P<quote>\\?["'])(?P<quoted>(?:(?!(?P=quote)).){{6,300}}+)(?P=quote)"""
    r"""|(?P<bare>[^\s"'\\,;&<>(){}\[\]]{6,}+)(?![(\[{]))""",
    re.IGNORECASE,
)
_NAME_STARTS = [re.compile(word) for word in (b"pass", b"pwd", b"secret", b"api", b"access", b"private", b"token")]
_SECRET_FIELD = re.compile(rf"{_NAME}$", re.IGNORECASE)
_STAND_IN = re.compile(
    r"[%{<*/]|\$(?:[{(]|(?-i:[A-Z_\d]+$))|.*(?:example|your|xxxx|placeholder|\.\.\.)|SECRET_\w{8}$|0x[\da-f]{40}$"
    r"|(?:test|my)?(?:passwor[dt]|pass|secret|string|required|optional|hidden|redacted|missing|invalid)$",
    re.I,
)
_VARIABLE = re.compile(r"[A-Za-z_]+\d?(?:\.\w+)+|[a-z]+\d{0,2}(?:_\d?[a-z]+\d?|_\d)+|Uint8Array")
_SENTENCE = re.compile(r"[^\W\d_]+(?: \S+)+")
_RUN_OF_TOKEN_CHARACTERS = bytes(ord("x" if chr(b).isalnum() or chr(b) in "_-" else " ") for b in range(256))
_ORDINARY = re.compile(r"[A-Za-z][a-z]*")
_CALLED_A_PASSWORD = re.compile(r"(?i)(?:pass(?:word|wd|phrase)|secret|key)\W{1,12}(?:is\W{1,3})?$|://[^\s/:]+:$")


@cache
def _patterns() -> list[tuple[list[bytes], list[re.Pattern[str]]]]:
    """Clues, and the patterns that need one of them."""
    by_kind: dict[str, Any] = get_mapping_from_secret_type_to_class()
    plugins = {plugin.__name__: plugin for plugin in by_kind.values()}
    library = [
        (clues.encode().split(), list(plugins[f"{name}Detector"].denylist)) for name, clues in _DETECTORS.items()
    ]
    return [*((clues.encode().split(), [re.compile(pattern)]) for pattern, clues in _FORMATS.items()), *library]


def find_secrets(text: str) -> Iterator[str]:
    lower = text.encode("ascii", errors="replace").lower()  # a byte a character, so that positions agree
    has_long_token = b"x" * 27 in lower.translate(_RUN_OF_TOKEN_CHARACTERS)
    for clues, patterns in _patterns():
        if not (any(clue in lower for clue in clues) if clues else has_long_token):
            continue
        for match in (match for pattern in patterns for match in pattern.finditer(text)):
            # A group at the end of a pattern is the secret itself; one at the start is only its prefix.
            inner = bool(match.re.groups) and match.start(1) > match.start() and match.end(1) >= match.end() - 1
            if not (inner and _STAND_IN.match(match[1])):
                yield match[int(inner)]
    for start in (found.start() for first_word in _NAME_STARTS for found in first_word.finditer(lower)):
        if given := _ASSIGNED.match(text, start):
            value = given["quoted"] or given["bare"]
            # In a .env or compose file, the value after a name in capitals is never a variable.
            literal = bool(given["quoted"] or re.match(r"[A-Z_]+(?:=|: )[a-z]+$", given[0]))
            if _looks_secret(value, given[0].lower().startswith(("pass", "pwd")), literal):
                yield value


def mask_text(text: str) -> str:
    """For a message that quotes what it was given."""
    for secret in sorted(set(find_secrets(text)), key=len, reverse=True):
        text = text.replace(secret, placeholder(secret))
    return text


def link_secrets(link: str) -> list[str]:
    """What may be a credential in an address that the user gave: a password, or a long part of its path or query."""
    login, rest = re.findall(r"^(?:[^/]*//)?(?:([^/]*)@)?[^/?#]*(.*)", link, re.DOTALL)[0]
    fields = [field.partition("=") for field in re.split("[?&#]", rest)[1:]]
    parts = [login.partition(":")[2] or login, *(value for name, _, value in fields if is_credential(name))]
    parts += [part for part in re.split("[/?&#=]", rest) if len(part) >= 20 and re.search(r"\d", part)]
    return [spelling for part in parts if part for spelling in {part, unquote(part)}]


def is_credential(name: str) -> bool:
    """Whether an option or a parameter is named as one."""
    return bool(re.search(r"(?i)(?:key|token|secret|pass(?:word|wd)?|pwd|auth|authorization|sig|signature)$", name))


def _looks_secret(value: str, is_password: bool, literal: bool) -> bool:
    if _STAND_IN.match(value) or (_VARIABLE.fullmatch(value) and not (literal and is_password)):
        return False
    has_digit = any(map(str.isdigit, value))
    if is_password:
        is_message = _SENTENCE.fullmatch(value) and (
            value[0].isupper() or re.search(r"\b(?:is|must|password)\b", value)
        )
        return (has_digit or literal) and not is_message
    is_random = has_digit or (len(value) >= 20 and len(re.findall("[A-Z]{2}", value)) > 2 and not value.isupper())
    return is_random and len(value) >= 12 and " " not in value


@lru_cache(maxsize=4096)
def placeholder(secret: str) -> str:
    """The same on every machine. A short secret is hashed slowly, since it could be guessed from a fast hash."""
    rounds = 50_000 if len(secret) < 20 else 1
    return "SECRET_" + hashlib.pbkdf2_hmac("sha256", secret.encode(errors="replace"), b"dreamenv", rounds).hex()[:8]


def mask(trajectory: Trajectory, earlier: set[str] | None = None) -> tuple[Trajectory, int]:
    """The trajectory with each secret replaced wherever it occurs, and how many secrets there were.

    `earlier` carries secrets from one trajectory to the next, where they may occur with nothing to mark them.
    """
    data = trajectory.model_dump(exclude_defaults=True)
    secrets: set[str] = set()
    texts: list[str] = []

    def collect(text: str, field: str) -> str:
        texts.append(text)
        if len(text) >= 6 and _holds_secret(field) and _looks_secret(text, "pass" in field.lower(), literal=True):
            secrets.add(text)
        return text

    def replace(text: str, field: str) -> str:
        def hide(found: re.Match[str]) -> str:
            # A password such as `postgres` is also a word, so it is hidden only where it is given as one.
            before = text[max(found.start() - 60, 0) : found.start()]
            is_word = _ORDINARY.fullmatch(found[0]) and not (_holds_secret(field) or _CALLED_A_PASSWORD.search(before))
            return found[0] if is_word else placeholder(found[0])

        return anywhere.sub(hide, text)

    _map_text(data, collect)
    whole = "\n;\n".join(texts)  # no pattern matches across that
    secrets.update(find_secrets(whole))
    if earlier is not None:
        earlier.update(islice((s for s in secrets if not _ORDINARY.fullmatch(s)), max(REMEMBERED - len(earlier), 0)))
        secrets.update(secret for secret in earlier if secret in whole)
    if not secrets:
        return trajectory, 0
    anywhere = re.compile("|".join(map(_whole, sorted(secrets, key=len, reverse=True))))
    return Trajectory.model_validate(_map_text(data, replace)), len(secrets)


@lru_cache(maxsize=4096)
def _holds_secret(field: str) -> bool:
    return bool(_SECRET_FIELD.search(field))


def _whole(secret: str) -> str:
    """A pattern for the secret. A word or number counts only when it is not part of a longer one."""
    if _ORDINARY.fullmatch(secret):
        return rf"{secret}(?![A-Za-z])"
    return rf"(?<!\d){secret}(?!\d)" if secret.isdigit() else re.escape(secret)


def _map_text(value: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    if isinstance(value, dict):
        return {change(name, ""): _map_text(inner, change, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_map_text(inner, change, field) for inner in value]
    if type(value) is int and field.lower().endswith("password"):
        return hidden if (hidden := change(str(value), field)) != str(value) else value
    return change(value, field) if isinstance(value, str) else value
