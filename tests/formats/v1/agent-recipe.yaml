version: 1
output: agent
worlds: [world.yaml]
world_model: {model: m, base_url: "http://localhost:8000/v1"}
sft: {rollouts: [rollout.jsonl]}
rl: {samples: 4, seeds: 2, observation_weight: 0.1}
