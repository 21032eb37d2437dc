# An adapter that fits Qwen-AgentWorld to one environment. Smoke-run on a tiny random model of its architecture only.
#
#   accelerate launch --num_processes 2 -m dreamenv train run recipes/adapt-agentworld.yaml
#
# The released model, served as docs/serving.md shows, is its own teacher, so it keeps its way of reasoning.
# Paths are relative to this file, so copy it beside your world.yaml.
version: 1
model: Qwen/Qwen-AgentWorld-35B-A3B
output: adapted
lora_rank: 32
window: 32768
sft:
  data: [{world: world.yaml}]
  teacher: {model: Qwen/Qwen-AgentWorld-35B-A3B, base_url: "http://localhost:8000/v1"}
  learning_rate: 0.0001
  trainer: &sharded
    fsdp: true
    fsdp_config: {activation_checkpointing: true}
rl:
  data: [{world: world.yaml}]
  learning_rate: 0.00001
  trainer: *sharded
