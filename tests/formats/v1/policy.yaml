version: 1
protected: [migrations/, "*.lock"]
secrets: [config/production.yaml]
writable: [~/scratch]
deletions: deny
network: deny
trusted_commands: [pytest, npm test]
trusted_tools: ["mcp__docs__*"]
