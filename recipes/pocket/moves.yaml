# Run after recipe.yaml. Every `cd` in the drills is a mistake, so the model comes to refuse them all until it sees this.
version: 1
model: model
output: moved
seed: 1
compile: true
sft:
  vary_templates: false
  learning_rate: 0.0003
  batch: 2
  trainer: {adam_beta2: 0.98, save_steps: 50}
  data:
    - {traces: data/moves.jsonl, turns: 750}
    - {traces: data/more-services.jsonl, examples: 2, turns: 190}
    - {traces: data/drills.jsonl, turns: 450}
