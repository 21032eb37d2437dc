version: 1
model: HuggingFaceTB/SmolLM2-135M-Instruct
output: model
cpt:
  data: [traces.jsonl]
sft:
  data:
    - {traces: traces.jsonl, domain: mcp, turns: 2}
    - {world: world.yaml}
rl:
  data: [traces.jsonl]
