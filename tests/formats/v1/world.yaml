version: 1
domain: mcp
description: A shelf of jars.
instructions: The top shelf is locked.
atomic_errors: true
shared_start: true
state: {jars: [jam, tea]}
traces: [traces.jsonl]
tools:
  - name: count
    inputSchema: {type: object, properties: {jar: {type: string, pattern: "^[a-z]+$"}}}
    annotations: {readOnlyHint: true}
  - name: add
demonstrations:
  - {action: {name: count, arguments: {jar: salt}}, observation: "0"}
suggestions: [{name: count, arguments: {jar: jam}}]
faults:
  - {kind: lost_reply, tool: add, nth: 1}
tasks:
  - name: add-once
    instruction: Add one jar of jam.
    max_steps: 5
    checks:
      - call: {tool: add, times: 1}
    solution: {actions: [{name: add, arguments: {jar: jam}}]}
