# The pocket model. docs/pocket.md says how to make the data and run this.
version: 1
model: HuggingFaceTB/SmolLM2-135M-Instruct
output: model
window: 6144
temperature: 0.2
compile: true
cpt:
  masking: false
  learning_rate: 0.0012
  trainer: {adam_beta2: 0.98}
  data:
    - {traces: data/cpt.jsonl, domain: terminal, turns: 3300}
    - {traces: data/rare/cpt.jsonl, turns: 4000}
    - {traces: data/folders/cpt.jsonl, turns: 150}
    - {traces: data/cpt.jsonl, domain: swe, turns: 450}
    - {traces: data/cpt.jsonl, domain: mcp, turns: 200}
    - {traces: data/services/cpt.jsonl, examples: 2, turns: 350}
    - {traces: data/cpt.jsonl, domain: search}
    - {traces: data/cpt.jsonl, domain: web, turns: 240}
    - {traces: data/desktop.jsonl, turns: 30}
    - {traces: data/cpt.jsonl, domain: android}
