"""Telling from an answer's text whether the call failed, whether that will pass, and what is incidental."""

import re

from dreamenv.core.files import json_or_none

_ERROR = re.compile(
    r"\s*(?:(?:mcp |tool |api |\w*)error|failed|exception)\s*(?:[:(!-]|\d{3}\b|executing\b|calling\b)", re.I
)
_STATUS_LINE = re.compile(r"\s*(?:HTTP(?:/[\d.]+)? [45]\d\d\b|[45]\d\d:? (?:Bad|Not|Too|Serv|Inter|Gate|Unau|Forb))")
_OUTCOME_UNKNOWN = (
    r"timed?[ _-]?out|deadline[ _]exceeded|connection[ _]?(?:reset|refused|closed|aborted|error|lost)|econn\w+"
    r"|bad[ _]gateway|internal[ _](?:server[ _])?error|network[ _]error|socket hang up|fetch failed"
    r"|upstream connect"
)
_TURNED_AWAY = (
    r"rate[ _-]?limit|too[ _]?many[ _]?requests|throttl|temporar(?:il)?y|overloaded|try[ _]again|retry|retries"
    r"|(?:service|server|upstream|currently)[ _]?unavailable|(?:server|service|database) (?:is )?(?:busy|locked)"
    r"|slow[ _]down|quota[ _]exceeded|resource[ _]?exhausted|request[ _]?limit|eai_again"
)
_CODE = r"""(?:^|error|status|code|http)[\s"':=(]*"""
_UNSURE = re.compile(rf"{_OUTCOME_UNKNOWN}|{_CODE}(?:408|500|502|504)\b(?![.,]\d)", re.I)
_PASSING = re.compile(rf"{_UNSURE.pattern}|{_TURNED_AWAY}|{_CODE}(?:429|503|529)\b(?![.,]\d)", re.I)
_INCIDENTAL = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*)?|\b\d\d?:\d\d[\d:.]*|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b\d{10,}(?:\.\d+)?|(?<![^\W_])(?=[A-Za-z]{0,40}\d)(?=\d{0,40}[A-Za-z])[A-Za-z0-9]{6,}"
)
_ENVELOPE = {"ok", "success", "code", "message", "detail", "details", "body", "type", "title", "reason", "instance"}


def is_error(text: str) -> bool:
    """Only a plain sign counts: a success taken for an atomic error would leave reads stale."""
    if _ERROR.match(text) or _STATUS_LINE.match(text):
        return True
    body = json_or_none(text) if text.lstrip().startswith("{") and len(text) < 4_000 else None
    if not isinstance(body, dict) or body.get("ok") is True or body.get("success") is True:
        return False
    # A record may have an `error` field of its own, and a batch may partly succeed.
    failed = body.get("error") or body.get("errors") or body.get("ok") is False or body.get("success") is False
    return _is_envelope(body) and bool(failed or body.get("status") == "error")


def _is_envelope(body: dict[str, object]) -> bool:
    return all(
        name in _ENVELOPE or name.lower().startswith(("status", "retry", "error", "request", "doc")) for name in body
    )


def is_passing(text: str, failed: bool) -> bool:
    """A rate limit, time-out or outage: it says nothing about what the same call returns next time.

    Any sign in a short answer counts, since a false alarm costs only a call to the model.
    """
    if failed or text.startswith("Traceback"):
        return bool(_PASSING.search(text[:2_000]) or _PASSING.search(text[-500:]))
    return len(text) <= 600 and _may_be_a_notice(text) and bool(_PASSING.search(text))  # the search is the slow part


def _may_be_a_notice(text: str) -> bool:
    body = json_or_none(text)
    if isinstance(body, dict):
        return bool(body.get("error")) or _is_envelope(body)
    return body is None and (text.strip().count("\n") < 2 or text.lstrip().startswith("<"))


def masked(text: str) -> str:
    """The text without what differs from run to run in the same world: times and random ids."""
    return _INCIDENTAL.sub("#", text)


def reports_an_end(text: str) -> bool:
    return bool(re.search(r"(?i)\b(?:done|finished|complete|completed|succeeded|success|failed|ready|exited)\b", text))


def may_have_applied(text: str) -> bool:
    """After a time-out or a lost connection, nobody knows whether the write happened."""
    return bool(_UNSURE.search(text[:2_000]))
