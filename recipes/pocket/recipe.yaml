# The pocket model. docs/pocket.md says how to make the data and run this.
version: 1
model: HuggingFaceTB/SmolLM2-135M-Instruct
output: model
window: 6144
temperature: 0.2
compile: true
cpt:
  masking: false
  learning_rate: 0.0007
  trainer: {adam_beta2: 0.98, save_steps: 50}
  data:
    - {traces: data/terminal-cpt.jsonl, turns: 8400}
    - {traces: data/instructed.jsonl, turns: 200}
    - {traces: data/services/instructed.jsonl, turns: 70}
    - {traces: data/cpt.jsonl, domain: swe, turns: 200}
    - {traces: data/cpt.jsonl, domain: mcp, turns: 50}
    - {traces: data/services/cpt.jsonl, examples: 2, turns: 220}
    - {traces: data/cpt.jsonl, domain: search, turns: 150}
    - {traces: data/cpt.jsonl, domain: web, turns: 110}
    - {traces: data/desktop.jsonl, turns: 8}
    - {traces: data/cpt.jsonl, domain: android}
sft:
  vary_templates: false
  learning_rate: 0.0006
  trainer: {adam_beta2: 0.98, save_steps: 50}
  data:
    - {traces: data/drills.jsonl, turns: 14500}
    - {traces: data/terminal-sft.jsonl, turns: 700}
    - {traces: data/more-services.jsonl, examples: 2, turns: 480}
    - {traces: data/services/sft.jsonl, turns: 420}
    - {traces: data/rare/instructed.jsonl, turns: 100}
    - {traces: data/sft.jsonl, domain: swe, turns: 400}
    - {traces: data/sft.jsonl, domain: mcp}
    - {traces: data/sft.jsonl, domain: search}
    - {traces: data/sft.jsonl, domain: web, turns: 130}
rl:
  learning_rate: 0.00002
  batch: 2
  max_tokens: 64
  temperature: 0.8
  data:
    - {traces: data/drills/rl.jsonl, turns: 44}
    - {traces: data/more-services/rl.jsonl, turns: 12}
    - {traces: data/rl-rest.jsonl, domain: swe, turns: 8}
