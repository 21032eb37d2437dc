# The pocket model. docs/pocket.md says how to make the data and run this.
version: 1
model: HuggingFaceTB/SmolLM2-135M-Instruct
output: model
window: 6144
temperature: 0.2
compile: true
cpt:
  masking: false
  learning_rate: 0.002
  trainer: {adam_beta2: 0.98, save_steps: 50}
  data:
    - {traces: data/terminal-cpt.jsonl, turns: 10500}
    - {traces: data/cpt.jsonl, domain: swe, turns: 350}
    - {traces: data/cpt.jsonl, domain: mcp, turns: 80}
    - {traces: data/services/cpt.jsonl, examples: 2, turns: 260}
    - {traces: data/cpt.jsonl, domain: search, turns: 200}
    - {traces: data/cpt.jsonl, domain: web, turns: 150}
    - {traces: data/desktop.jsonl, turns: 14}
    - {traces: data/cpt.jsonl, domain: android}
