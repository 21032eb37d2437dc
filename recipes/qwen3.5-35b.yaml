# The paper's three stages on Qwen3.5-35B-A3B. Smoke-run on a tiny random model of this architecture, never at full size.
#
#   accelerate launch --num_processes 8 -m dreamenv train run recipes/qwen3.5-35b.yaml
#
# It departs from the paper in its start (not the Base model), its window, its learning rates and its data: yours, from
# `dreamenv prepare -o recipes/data`, since paths are relative to this file.
version: 1
model: Qwen/Qwen3.5-35B-A3B
output: world-model
lora_rank: 0
window: 32768
cpt:
  data: [data/cpt.jsonl]
  learning_rate: 0.00002
  batch: 4
  trainer: &sharded
    fsdp: true
    fsdp_config: {activation_checkpointing: true}
    save_steps: 100
sft:
  data: [data/sft.jsonl]
  teacher: {model: teacher, base_url: "http://localhost:8000/v1"}
  judge: &judge {model: judge, base_url: "http://localhost:8001/v1"}
  learning_rate: 0.00001
  batch: 4
  trainer: *sharded
rl:
  data: [data/rl.jsonl]
  judge: *judge
  learning_rate: 0.000001
  trainer: *sharded
