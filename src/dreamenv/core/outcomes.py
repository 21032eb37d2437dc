"""Telling from an answer's text whether the call failed, and whether the failure will pass."""

import re

from dreamenv.core.files import json_or_none

_ERROR = re.compile(
    r"\s*(?:(?:mcp |tool |api |\w*)error|failed|exception)\s*(?:[:(!-]|\d{3}\b|executing\b|calling\b)", re.I
)
_STATUS_LINE = re.compile(r"\s*(?:HTTP(?:/[\d.]+)? [45]\d\d\b|[45]\d\d:? (?:Bad|Not|Too|Serv|Inter|Gate|Unau|Forb))")
_OUTCOME_UNKNOWN = (
    r"timed?[ _-]?out|deadline[ _]exceeded|connection[ _](?:reset|refused|closed|aborted|error|lost)|econn\w+"
    r"|bad[ _]gateway|internal[ _](?:server[ _])?error|network[ _]error|socket hang up"
)
_TURNED_AWAY = (
    r"rate[ _-]?limit|too[ _]many[ _]requests|throttl|temporar|(?:service|server|upstream|currently)[ _]unavailable"
    r"|overloaded|(?:server|service|database) (?:is )?(?:busy|locked)|try[ _]again|retry|slow[ _]down|quota[ _]exceeded"
)
_CODE = r"""(?:^|error|status|code|http)[\s"':=(]*"""
_UNSURE = re.compile(rf"{_OUTCOME_UNKNOWN}|{_CODE}(?:408|500|502|504)\b", re.I)
_PASSING = re.compile(rf"{_UNSURE.pattern}|{_TURNED_AWAY}|{_CODE}(?:429|503|529)\b", re.I)
_BARE_PASSING = re.compile(
    rf"\s*(?:the )?(?:api |request |operation |connection )?(?:{_OUTCOME_UNKNOWN}|{_TURNED_AWAY})", re.I
)


def is_error(text: str) -> bool:
    """Only a plain sign counts: a success taken for an atomic error would leave reads stale."""
    if _ERROR.match(text) or _STATUS_LINE.match(text):
        return True
    body = json_or_none(text) if text.lstrip().startswith("{") and len(text) < 4_000 else None
    if not isinstance(body, dict) or body.get("ok") is True or body.get("success") is True:
        return False
    # A record may have an `error` field of its own, and a batch may partly succeed.
    envelope = {"error", "errors", "ok", "success", "status", "status_code", "code", "message", "detail", "details"}
    only_envelope = all(name in envelope or name.lower().startswith(("retry", "error", "request")) for name in body)
    failed = body.get("error") or body.get("errors") or body.get("ok") is False or body.get("success") is False
    return only_envelope and bool(failed or body.get("status") == "error")


def is_passing(text: str, failed: bool) -> bool:
    """A rate limit, time-out or outage: it says nothing about what the same call returns next time."""
    if failed:
        return bool(_PASSING.search(text[:2_000]))
    if len(text) > 300:
        return False
    body = json_or_none(text) if text.startswith("{") else None
    if isinstance(body, dict):
        complaint = body.get("error") or (len(body) <= 3 and (body.get("message") or body.get("detail")))
        return bool(complaint and _PASSING.search(text))
    return bool(_BARE_PASSING.match(text))


def may_have_applied(text: str) -> bool:
    """After a time-out or a lost connection, nobody knows whether the write happened."""
    return bool(_UNSURE.search(text[:2_000]))
