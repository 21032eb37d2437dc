"""`dreamenv preflight`."""

import json
import os
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from dreamenv.cli.display import show, working
from dreamenv.cli.options import Json, ModelOptions, with_shared_options
from dreamenv.core.errors import InputError

if TYPE_CHECKING:
    from dreamenv.agents.preflight import Preflight, Verdict

MOST_SHOWN = 12
STATUS = {"clear": 0, "ask": 1, "deny": 3}
_OPERATOR = re.compile(r"[\d&]?[<>][<>&|]?[\w./-]*|[|&]+|[\w./-]*;")
_COLOURS = {"clear": "green", "ask": "yellow", "deny": "red"}

PolicyFile = Annotated[
    Path | None, Option("--policy", metavar="FILE", help="By default, the workspace's .dreamenv-policy.yaml, if any.")
]
Predict = Annotated[
    bool | None, Option("--predict/--no-predict", help="Ask a model too. By default, only if one is named.")
]


def open_guard(
    options: ModelOptions,
    predict: bool | None,
    policy: Path | None,
    folder: str = ".",
    workspace: str | Path | None = None,
) -> "Preflight":
    from dreamenv.agents.preflight import Preflight

    if predict is None:
        predict = any([options.model, options.base_url, *map(os.environ.get, ("DREAMENV_MODEL", "DREAMENV_BASE_URL"))])
    return Preflight(folder, workspace=workspace, policy=policy, model=options.open if predict else None)


@with_shared_options
def preflight(
    options: ModelOptions,
    command: Annotated[
        list[str] | None,
        Argument(
            metavar="-- COMMAND", help="One argument is a line of bash; several are its words.", show_default=False
        ),
    ] = None,
    as_json: Json = False,
    plan: Annotated[
        Path | None, Option(metavar="ACTIONS.jsonl", help="Check these steps in turn: commands or tool calls.")
    ] = None,
    tools: Annotated[Path | None, Option(metavar="WORLD", help="A world file that declares a plan's tools.")] = None,
    policy: PolicyFile = None,
    workspace: Annotated[
        Path | None, Option(metavar="DIR", help="By default, the nearest folder with a policy or a repository.")
    ] = None,
    predict: Predict = None,
    hook: Annotated[bool, Option("--hook", help="Be Claude Code's PreToolUse hook.")] = False,
    approve: Annotated[bool, Option("--approve", help="With --hook, spare cleared calls the host's prompt.")] = False,
    timeout: Annotated[float, Option(min=0, help="With --hook, seconds until the call is blocked.")] = 20,
) -> None:
    """Check a command against your policy, without running it. Exit 0: no objection; 1: ask a person; 3: refused."""
    if [bool(command), bool(plan), hook].count(True) != 1:
        raise InputError("Give one of: a command after `--`, --plan FILE, or --hook.")
    if hook:
        from dreamenv.agents.preflight.hook import project_folder, serve

        def guard_for(folder: str) -> "Preflight":
            return open_guard(options, predict, policy, folder, workspace or project_folder())

        raise typer.Exit(serve(guard_for, timeout, approve))
    guard = open_guard(options, predict, policy, workspace=workspace)
    plans = [_read_plan(plan)] if plan else [[line] for line in _readings(command or [])]
    declared = []
    if tools:
        from dreamenv.core.world import World, find_world
        from dreamenv.core.yamlfile import read_yaml

        declared = read_yaml(World, find_world(tools)).tools
    with working("Checking"):
        verdict = max((guard.check(steps, declared) for steps in plans), key=lambda verdict: STATUS[verdict.decision])
    if as_json:
        print(json.dumps(verdict.to_json()))
    else:
        _show(verdict)
    raise typer.Exit(STATUS[verdict.decision])


def _readings(words: list[str]) -> list[str]:
    """Among several words, `>` may be meant as an argument or as the shell's, so both are checked."""
    if not "".join(words).strip():
        raise InputError("The command is empty.")
    if len(words) == 1:
        return words
    line = " ".join(word if _OPERATOR.fullmatch(word) else shlex.quote(word) for word in words)
    return [*dict.fromkeys([line, shlex.join(words)])]


def _read_plan(path: Path) -> list[Any]:
    from dreamenv.core.files import read_json_lines
    from dreamenv.domains.tools import tool_call

    steps = []
    for place, step in read_json_lines(
        path, 'A line is a command in double quotes, or {"name": ..., "arguments": ...}.'
    ):
        try:
            steps.append(step if isinstance(step, str) else tool_call(step))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    if not steps:
        raise InputError(f"{path}: holds no steps.")
    return steps


def _show(verdict: "Verdict") -> None:
    for step in verdict.steps:
        action = step.action if isinstance(step.action, str) else json.dumps(step.action)
        show(f"{step.decision}: {action}", _COLOURS[step.decision], bold=True)
        findings = sorted(step.findings, key=lambda finding: -STATUS[finding.decision])
        for finding in findings[:MOST_SHOWN]:
            show(f"  {finding}".replace("\n", "\\n"))
        if findings[MOST_SHOWN:]:
            show(f"  and {len(findings) - MOST_SHOWN:,} more")
        if step.output is not None:
            show("  predicted output:" + "".join(f"\n    {line}" for line in (step.output or "(none)").split("\n")))
