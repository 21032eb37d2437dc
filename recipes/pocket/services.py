"""A different small record service for each seed, since the reference MCP servers are unlike most teams' own."""

import copy
import json

from dreamenv.agents.explorers.shell.words import Words
from dreamenv.core.trajectory import Action, Observation
from dreamenv.core.world import World

FIELDS = {
    "title": "{Phrase}",
    "name": "{Noun} {noun}|{adjective} {noun}",
    "note": "{phrase}",
    "owner": "{user}",
    "assignee": "{user}",
    "email": "{user}@{noun}.example",
    "city": "{city}",
    "group": "{nouns}",
    "category": "{noun}",
    "due": "{date}",
    "quantity": "{number}",
    "priority": "{digit}",
    "price": "{price}",
}
ENDINGS = {"close": "closed", "cancel": "cancelled", "archive": "archived", "approve": "approved", "ship": "shipped"}
ENDINGS |= {"complete": "done", "resolve": "resolved", "suspend": "suspended", "pay": "paid", "publish": "published"}


class Service:
    """The environment. Its answers come from running it."""

    def __init__(self, seed):
        self.words = words = Words(f"service {seed}")
        self.noun, self.fields = words["noun"], words.sample(list(FIELDS), words.randint(2, 4))
        self.key = words.one(f"id|id|{self.noun}_id|code")
        self.prefix = words.one(f"{self.noun[0].upper()}-|{self.noun[:3].upper()}-|{self.noun}_|#{self.noun[0]}")
        self.first, self.initial = words.choice((1, 1, 1, 10, 100, 4000)), words.one("open|active|pending|new|draft")
        self.ending, self.ended = words.choice(list(ENDINGS.items()))
        self.style = words.choice(({}, {}, {}, {"separators": (",", ":")}, {"indent": 2}))
        self.missing = words.choice(("Error: no {0} {1}", "Error: {0} {1} not found", "Error: unknown {0} '{1}'"))
        verbs = {
            "list": "list|list|find",
            "get": "get|get|read|show",
            "create": "create|add",
            "delete": "delete|remove",
        }
        verbs |= {"update": "update|edit|assign|move", "end": self.ending}
        self.kinds = {f"{words.one(v)}_{self.noun}{'s' * (kind == 'list')}": kind for kind, v in verbs.items()}
        self.start = [
            self.record(number, {field: self.value(field) for field in self.fields})
            | {"status": self.ended if words.chance(0.3) else self.initial}
            for number in range(words.randint(2, 6))
        ]

    def value(self, field):
        text = self.words.one(FIELDS[field])
        return json.loads(text) if field in ("quantity", "priority", "price") else text

    def record(self, number, values):
        return {self.key: f"{self.prefix}{self.first + number}", **values, "status": self.initial}

    def world(self):
        described = {
            "list": (["status"], f"List {self.noun}s, all or by status."),
            "get": ([self.key], f"Return one {self.noun}."),
            "create": (self.fields, f"Add a {self.noun} and return it."),
            "update": ([self.key, *self.fields], f"Change a {self.noun} and return it."),
            "end": ([self.key], f"{self.ending.capitalize()} a {self.noun} and return it."),
            "delete": ([self.key], f"Delete a {self.noun}."),
        }
        tools = [
            {
                "name": name,
                "description": described[kind][1],
                "inputSchema": {"type": "object", "properties": {field: {} for field in described[kind][0]}},
                "annotations": {"readOnlyHint": kind in ("list", "get")},
            }
            for name, kind in self.kinds.items()
        ]
        state = self.start if self.words.chance(0.3) else "\n".join(map(json.dumps, self.start))
        return World(domain="mcp", description=f"A service for {self.noun}s.", tools=tools, state=state)

    async def reset(self):
        self.records = {record[self.key]: record for record in copy.deepcopy(self.start)}
        self.made = len(self.start)
        return ""

    async def step(self, action: Action):
        result = self.call(self.kinds[action.name], dict(action.arguments))
        if isinstance(result, str):
            return Observation(text=result, is_error=True)
        return Observation(text=json.dumps(result, **self.style))

    def call(self, kind, arguments):
        if kind == "list":
            return [r for r in self.records.values() if r["status"] == arguments.get("status", r["status"])]
        if kind == "create":
            record, self.made = self.record(self.made, arguments), self.made + 1
            return self.records.setdefault(record[self.key], record)
        name = arguments.pop(self.key)
        if name not in self.records:
            return self.missing.format(self.noun, name)
        if kind == "delete":
            del self.records[name]
            return {"deleted": name}
        if kind == "end" and self.records[name]["status"] == self.ended:
            return f"Error: {name} is already {self.ended}"
        self.records[name] |= {"status": self.ended} if kind == "end" else arguments
        return self.records[name]

    async def close(self):
        pass


class Caller:
    """The agent. It often comes back to the record that it last touched."""

    def __init__(self, service, seed):
        self.service, self.last = service, None
        service.words = Words(f"caller {seed}")

    async def act(self, screen, turns):
        service, words = self.service, self.service.words
        [(name, kind)] = words.choices(list(service.kinds.items()), (2, 6, 1.5, 1, 2, 2.5))
        if self.last is None or words.chance(0.55):
            self.last = f"{service.prefix}{service.first + words.randrange(service.made + 3 * words.chance(0.25))}"
        field = words.choice(service.fields)
        arguments = {
            "list": {"status": words.choice((service.initial, service.ended))} if words.chance(0.7) else {},
            "create": {field: service.value(field) for field in service.fields},
            "update": {service.key: self.last, field: service.value(field)},
        }
        return {"name": name, "arguments": arguments.get(kind, {service.key: self.last})}
