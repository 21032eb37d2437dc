"""Chat logs of random visits to the real service behind the demo's world. No model is trained on that service.

python recipes/pocket/help_desk.py > visits.jsonl && dreamenv fidelity mcp visits.jsonl --free
"""

import json
import sys
from pathlib import Path

from dreamenv.agents.explorers.shell.words import Words

sys.path.append(str(Path(__file__).parents[2] / "examples"))

from helpdesk import TEAMS, chat_log

VISITS, CALLS = 20, 6


def visit(seed):
    words = Words(f"visit {seed}")
    ticket = {"id": f"T-{words.randint(1, 4)}"}
    for _ in range(CALLS):
        ticket = {"id": f"T-{words.randint(1, 5)}"} if words.chance(0.4) else ticket
        calls = {
            "get_ticket": ticket,
            "close_ticket": ticket,
            "assign_ticket": ticket | {"team": words.choice(TEAMS)},
            "create_ticket": {"subject": words.fill("{Phrase}"), "team": words.choice(TEAMS)},
            "list_tickets": {"status": words.choice(("open", "closed"))},
        }
        yield from words.choices(list(calls.items()), (4, 2, 2, 1, 1))


if __name__ == "__main__":
    for seed in range(VISITS):
        print(json.dumps(chat_log(visit(seed))))
