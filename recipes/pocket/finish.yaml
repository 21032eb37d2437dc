# Run after moves.yaml: record services, with enough of the rest that it is not forgotten.
version: 1
model: moved
output: shipped
seed: 2
compile: true
sft:
  vary_templates: false
  learning_rate: 0.0004
  batch: 2
  trainer: {adam_beta2: 0.98, save_steps: 50}
  data:
    - {traces: data/more-services.jsonl, examples: 2, turns: 800}
    - {traces: data/services/cpt.jsonl, turns: 600}
    - {traces: data/moves.jsonl, turns: 250}
    - {traces: data/drills.jsonl, turns: 550}
    - {traces: data/terminal-sft.jsonl, turns: 150}
    - {traces: data/sft.jsonl, domain: swe, turns: 60}
    - {traces: data/cpt.jsonl, domain: mcp, examples: 2, turns: 90}
    - {traces: data/cpt.jsonl, domain: search, turns: 30}
