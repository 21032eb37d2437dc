"""Against upstream's own script. Set QWEN_AGENTWORLD to a checkout of QwenLM/Qwen-AgentWorld at cd0aa83."""

import json
import os
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from bench_rows import asked, judge_flags, read, row, verdict, write

from dreamenv.core.wire import CLOSE, MARKER, OPEN
from dreamenv.domains import NAMES

CHECKOUT = Path(os.environ.get("QWEN_AGENTWORLD", "")).resolve()
pytestmark = pytest.mark.skipif(not os.environ.get("QWEN_AGENTWORLD"), reason="QWEN_AGENTWORLD names no checkout")


def upstream(*arguments):
    command = [sys.executable, "-B", CHECKOUT / "eval/eval.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def respond(body):
    name = asked(body)
    if body["model"] == "j":
        draw = zlib.crc32(name.encode())
        text = "No idea." if name.startswith("b") and draw % 3 == 0 else verdict(1 + draw % 5, format=1 + draw % 3)
    else:
        forms = {
            "a": f"<think>Hmm.</think>{OPEN}\n shown {name} é\n{CLOSE}",
            "b": f"{MARKER}{{}}",
            "c": "",
            "d": "bare",
        }
        text = forms[name[0]]
    return 200, {"choices": [{"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}]}


def test_either_tool_can_do_any_stage(cli, endpoint):
    def sent():
        messages = sorted(json.dumps(body["messages"]) for body in endpoint.requests)
        endpoint.requests.clear()
        return messages

    for size, domain in enumerate(NAMES, 1):
        rows = [row(f"{kind}{domain}", turn, f"set/{domain}", id=1) for kind in "abcd" for turn in range(1, size + 1)]
        rows[0] |= {"system_str": "", "current_prompt": ""}
        rows[1] |= {"system_str": " x\u2028{y} 日本\r\n"}
        rows[-1] |= {"turn_idx": max(size - 1, 1)}
        write(f"data/{domain}_test.jsonl", rows)
    endpoint.respond = respond

    infer = ("infer", "--data-dir", "data", "--model-name", "m", "--model-base-url", endpoint.url, "--output-dir")
    upstream(*infer, "theirs")
    expected = sent()
    assert cli("bench", *infer, "ours").code == 0
    assert sent() == expected and len(expected) == 112

    judge = ("judge", *judge_flags(endpoint), "--judge-api-key", "none", "--predictions")
    upstream(*judge, "ours/predictions.jsonl", "--output-dir", "theirs")
    expected = sent()
    assert cli("bench", *judge, "theirs/predictions.jsonl", "--output-dir", "ours", "--prompts", CHECKOUT).code == 0
    assert sent() == expected

    for name in ("predictions.jsonl", "judged.jsonl"):
        for ours, theirs in zip(read(f"ours/{name}"), read(f"theirs/{name}"), strict=True):
            assert ours.keys() | {"dreamenv"} == theirs.keys() | {"dreamenv"}
            assert {field for field in ours if ours[field] != theirs.get(field)} <= {"dreamenv", "extracted_output"}
    for path in ("ours/judged.jsonl", "theirs/judged.jsonl"):
        headline = json.loads(cli("bench", "score", "--predictions", path, "--json").out)["headline"]
        assert f"\nOverall: {headline['upstream_overall']:.2f}\n" in upstream("score", "--predictions", path)
        assert headline["overall"] < headline["upstream_overall"]
