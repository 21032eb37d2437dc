# Every arm of experiment.py is trained by this recipe. It changes only the world, the rollouts and the output.
version: 1
model: HuggingFaceTB/SmolLM2-135M-Instruct
output: controlled
worlds: [controlled.yaml]
world_model: {model: pocket, max_tokens: 96, window: 1024}
window: 2048
lora_rank: 16
sft:
  rollouts: [controlled.teacher.jsonl]
  learning_rate: 0.001
rl:
  samples: 4
  batch: 4
  max_tokens: 80
  learning_rate: 0.0001
  trainer: {max_steps: 20, top_k: 20}
