"""A small, real ticket service, and the chat logs behind the bundled `mcp` world.

python examples/helpdesk.py > logs.jsonl
dreamenv world from-traces logs.jsonl -o helpdesk.yaml
"""

import json

TICKETS = [
    {"id": "T-1", "subject": "Password reset email never arrives", "team": "accounts", "status": "open"},
    {"id": "T-2", "subject": "Charged twice for March", "team": "billing", "status": "open"},
    {"id": "T-3", "subject": "CSV export drops the last row", "team": "platform", "status": "open"},
    {"id": "T-4", "subject": "Invoice shows the old address", "team": "billing", "status": "closed"},
]
TEAMS = ("accounts", "billing", "platform")


class HelpDesk:
    def __init__(self):
        self.tickets = {ticket["id"]: dict(ticket) for ticket in TICKETS}

    def call(self, name, arguments):
        if "id" in arguments and arguments["id"] not in self.tickets:
            return f"Error: no ticket {arguments['id']}"
        if arguments.get("team", TEAMS[0]) not in TEAMS:
            return f"Error: no team named {arguments['team']}"
        result = getattr(self, name)(**arguments)
        return result if isinstance(result, str) else json.dumps(result)

    def list_tickets(self, status=None):
        return [ticket for ticket in self.tickets.values() if status in (None, ticket["status"])]

    def get_ticket(self, id):
        return self.tickets[id]

    def create_ticket(self, subject, team):
        id = f"T-{len(self.tickets) + 1}"
        self.tickets[id] = {"id": id, "subject": subject, "team": team, "status": "open"}
        return self.tickets[id]

    def assign_ticket(self, id, team):
        self.tickets[id]["team"] = team
        return self.tickets[id]

    def close_ticket(self, id):
        if self.tickets[id]["status"] == "closed":
            return f"Error: {id} is already closed"
        self.tickets[id]["status"] = "closed"
        return self.tickets[id]


def chat_log(calls):
    """The messages that an agent making `calls` to a fresh service would leave."""
    desk, messages = HelpDesk(), []
    for number, (name, arguments) in enumerate(calls):
        call = {
            "id": f"call_{number}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": desk.call(name, arguments)})
    return {"messages": messages}


RUNS = [
    [
        ("list_tickets", {"status": "open"}),
        ("get_ticket", {"id": "T-2"}),
        ("close_ticket", {"id": "T-2"}),
        ("get_ticket", {"id": "T-2"}),
    ],
    [
        ("get_ticket", {"id": "T-2"}),
        ("get_ticket", {"id": "T-9"}),
        ("close_ticket", {"id": "T-4"}),
        ("get_ticket", {"id": "T-4"}),
    ],
    [
        ("list_tickets", {"status": "open"}),
        ("get_ticket", {"id": "T-1"}),
        ("assign_ticket", {"id": "T-1", "team": "platform"}),
    ],
    [
        ("get_ticket", {"id": "T-1"}),
        ("create_ticket", {"subject": "Dashboard loads slowly", "team": "platform"}),
        ("list_tickets", {}),
    ],
]

if __name__ == "__main__":
    for run in RUNS:
        print(json.dumps(chat_log(run)))
