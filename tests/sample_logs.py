"""A small log in each format, as a list of records."""

import json

from dreamenv.core.wire import MARKER


def say(role, content, **fields):
    return {"role": role, "content": content, **fields}


def chat(*calls):
    messages = [say("user", "Go.")]
    for name, result in calls:
        call = {"id": "c", "type": "function", "function": {"name": name, "arguments": "{}"}}
        messages += [say("assistant", None, tool_calls=[call]), say("tool", result, tool_call_id="c")]
    return {"messages": messages}


def atif(agent, request, *steps, **about):
    steps = [{"source": "user", "message": request}, *({"source": "agent", "message": "", **step} for step in steps)]
    return {
        "schema_version": "ATIF-v1.7",
        "agent": {"name": agent, "version": "1", "extra": about},
        "steps": [{"step_id": number, **step} for number, step in enumerate(steps, 1)],
    }


def atif_step(result, *calls, **fields):
    calls = [{"tool_call_id": f"c{n}", "function_name": f, "arguments": a} for n, (f, a) in enumerate(calls)]
    seen = {} if result is None else {"observation": {"results": [{"content": result}]}}
    return {"tool_calls": calls, **seen, **fields}


def keys(text):
    return "bash_command", {"keystrokes": text, "duration": 0.5}


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": any_value(inner)} for key, inner in value.items()]}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def otlp(trace, time, attributes, **fields):
    pairs = [{"key": f"gen_ai.{key}", "value": any_value(value)} for key, value in attributes.items()]
    span = {"traceId": trace, "startTimeUnixNano": str(time), "attributes": pairs, **fields}
    resource = {"attributes": [{"key": "service.name", "value": any_value("desk")}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}


def tool_span(trace, time, name, result, **more):
    facts = {"tool.name": name, "tool.call.arguments": {"id": 7}, "tool.call.result": result}
    return otlp(trace, time, {"operation.name": "execute_tool", **facts, **more})


def bench_row(steps, task="terminal"):
    prompts = [
        f"### Turn {number}\n"
        + "**Current State:**\nme@box:~$\n\n" * (number == 1)
        + f"**Action:**\n```json\n{json.dumps([{'keystrokes': command}], indent=2)}\n```"
        for number, (command, _) in enumerate(steps, 1)
    ]
    prompts[-1] += "\n\nPredict the output."
    responses = [MARKER + text for _, text in steps]
    return {"task": task, "id": 1, "system_str": "s", "prompt": prompts, "response": responses, "turn_idx": len(steps)}


def nnetnav_row(number, action):
    earlier = "".join(f"\n{n}: None" for n in range(1, number + 2))
    prompt = (
        f"OBSERVATION:\n[1] page {number}\nURL: http://shop.test/a\nOBJECTIVE: Buy tea.\nPREVIOUS ACTIONS:{earlier}"
    )
    return {"id": "r", "messages": [say("system", ""), say("user", prompt), say("assistant", f"So ```{action}```")]}


def browsergym_row(number, action):
    seen = {"axtree_txt": f"RootWebArea 'P{number}', url='http://map.test/'", "last_action_error": ""}
    step = {"step_number": number, "parsed_action": action, "obs": seen}
    return {"step_data": step, "traj_data": {"traj_num": 3, "goal": "Find the bridge."}}


def view(text, top=0, **fields):
    bounds = [[0, top], [100, top + 50]]
    return {"class": "android.widget.Button", "text": text, "visible": True, "bounds": bounds, **fields}


def state(name, *views):
    return {"state_str": name, "foreground_activity": "org.launcher/.Home", "views": list(views)}


def event(tag, before, after, **fields):
    return {"tag": tag, "start_state": before, "stop_state": after, "event": fields, "event_str": "RotateEvent()"}


def element(text):
    box = {"x_min": 0, "y_min": 1, "x_max": 2, "y_max": 3}
    return {"text": text, "class_name": "a.TextView", "package_name": "org.notes", "bbox_pixels": box}


TERMINUS_REQUEST = (
    "Rules.\n\nTask Description:\nCount the files.\n\nCurrent terminal state:\nCurrent Terminal Screen:\n"
)
OPENHANDS_CALL = {"id": "c", "function": {"name": "execute_bash", "arguments": '{"command": "ls"}'}}

SAMPLES = {
    "chat": [chat(("ping", "pong"))],
    "atif": [
        atif(
            "openhands",
            "Fix it.",
            atif_step("a.py", ("execute_bash", {"command": "ls"})),
            atif_step("/app", message="<function=execute_bash>\n<parameter=command>pwd</parameter>\n</function>"),
            atif_step(None, ("finish", {})),
        )
    ],
    "terminus": [
        atif(
            "terminus-2",
            TERMINUS_REQUEST,
            atif_step("Previous response had parsing errors:\nERROR", message="{"),
            atif_step("New Terminal Output:\n\nme@box:~$ cd /\nme@box:/$ ls\nbin\n\n", keys("cd /\n"), keys("ls\n")),
            atif_step("New Terminal Output:\n^C", message='{"commands": [{"keystrokes": "C-c"}]}'),
        )
    ],
    "swe-agent": [
        {
            "environment": "main",
            "trajectory": [{"action": "ls\n", "observation": "a.py\n", "state": '{"working_dir": "/acme__lib"}'}],
            "history": [say("user", "a demo", is_demo=True), say("user", "ISSUE:\nIt hangs.\n\nINSTRUCTIONS:\nGo.")],
        }
    ],
    "swe-agent-history": [
        {
            "history": [
                say("user", "ISSUE:\nIt hangs.\n\nINSTRUCTIONS:\n(Current directory: /acme__lib)"),
                say("assistant", "", action="open a.py", agent="main"),
                say("tool", "1:pass\n(Open file: a.py)\n(Current directory: /acme__lib)\nbash-$"),
            ]
        }
    ],
    "mini-swe-agent": [
        [
            say("user", "Please solve this issue: It hangs.\n\nYou can execute bash commands."),
            say("assistant", "No command here."),
            say("user", "Please give one action."),
            say("assistant", "```bash\nls\n```"),
            say("user", "<returncode>0</returncode>"),
        ]
    ],
    "openhands": [
        {"id": 0, "source": "user", "action": "message", "args": {"content": "Fix it."}},
        {
            "id": 1,
            "source": "agent",
            "action": "run",
            "args": {},
            "tool_call_metadata": {
                "tool_call_id": "c",
                "model_response": {"choices": [{"message": {"tool_calls": [OPENHANDS_CALL]}}]},
            },
        },
        {"id": 2, "source": "agent", "observation": "run", "cause": 1, "content": "a.py"},
    ],
    "gemini": [
        {
            "sessionId": "s",
            "projectHash": "f00d",
            "messages": [
                {"type": "user", "content": "Fix it."},
                {"toolCalls": [{"name": "glob", "result": [{"functionResponse": {"response": {"output": "a.py"}}}]}]},
            ],
        }
    ],
    "otel": [tool_span("t", 20, "close", "closed"), tool_span("t", 10, "get", "open")],
    "bench": [bench_row([("a\n", "1")]), bench_row([("a\n", "1"), ("b\n", "```\n2")])],
    "webarena": [
        {
            "intent": "Buy tea.",
            "trajectory": [
                {"url": "http://shop.test/", "axtree": "[1] home"},
                {"action": {"action_name": "type", "element_id": "1", "text": [99, 84, 80, 982]}},
                {"url": "http://shop.test/tea", "axtree": "[2] tea"},
                {"action": {"action_name": "stop", "answer": ""}},
            ],
        }
    ],
    "nnetnav": [nnetnav_row(0, "click [1]"), nnetnav_row(1, "stop []")],
    "browsergym": [browsergym_row(1, "noop()"), browsergym_row(0, "click('4')")],
    "droidbot": [
        event("1", "home", "app", event_type="intent", intent="am start org.notes/org.notes.Main"),
        event("2", "app", "app", event_type="touch", view=view("Save", 50)),
        event("3", "app", "home", event_type=None),
        state("home", view("Notes")),
        state("app", view(None), view("Hidden", visible=False), view("New"), view("Save", 50)),
    ],
    "androidcontrol": [
        {
            "goal": "Go back.",
            "actions": [{"action_type": "navigate_back"}],
            "accessibility_trees": [[element("A")], [element("B\nC")]],
        }
    ],
}
