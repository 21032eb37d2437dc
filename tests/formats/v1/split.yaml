version: 1
by: source
eval_share: 0
eval: [mcp/shelf]
train: [terminal/*]
held_out_programs: [awk]
