# For actor_rollout_ref.rollout.agent.agent_loop_config_path. See docs/trainers.md.
- name: dreamenv
  _target_: dreamenv.serve.adapters.verl.WorldLoop
  settings:
    world: mcp
    model: Qwen/Qwen-AgentWorld-35B-A3B
    base_url: http://localhost:8000/v1
    store: answers.db  # verl spreads a group over several workers, which share the model's answers through this
