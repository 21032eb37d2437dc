import pytest

from dreamenv.core.outcomes import is_error, is_passing


@pytest.mark.parametrize(
    ("text", "failed", "passing"),
    [
        ("Error: no such order", True, False),
        ("Error: the total is 429, but you paid 503", True, False),
        ("ValueError: bad date", True, False),
        ('{"error": {"code": 404, "message": "not found"}}', True, False),
        ("Error: 429 Too Many Requests", True, True),
        ("HTTP 503", True, True),
        ("429 Too Many Requests", True, True),
        ('{"error": "rate_limited", "retry_after": 3}', True, True),
        ('{"ok": false, "error": "upstream timed out"}', True, True),
        ("Rate limit exceeded, slow down", False, True),
        ("Request failed with status code 429", False, True),
        ("An error occurred (ThrottlingException) when calling Query", False, True),
        ('{"status_code": 429, "body": "Too Many Requests"}', False, True),
        ("<html>\n<head>\n<title>502 Bad Gateway</title>", False, True),
        ("Traceback (most recent call last):\n  ...\n  ...\nTimeoutError", False, True),
        ("Error: RESOURCE_EXHAUSTED", True, True),
        ("429", False, False),
        ("500.25", False, False),
        ("Request timed out", False, True),
        ('{"message": "API rate limit exceeded"}', False, True),
        ('{"id": 7, "subject": "Checkout timed out"}', False, False),
        ('{"created": [1, 2], "errors": ["row 3 is invalid"]}', False, False),
        ('{"error": null, "status": "ok"}', False, False),
        ("Error report 12 filed", False, False),
        ("", False, False),
    ],
)
def test_outcomes(text, failed, passing):
    assert (is_error(text), is_passing(text, failed)) == (failed, passing)
