"""Tasks that end in an answer: a value, a count, a sum or a table at the end of a trail."""

import csv
import io
from collections.abc import Sequence
from random import Random
from typing import Any

from dreamenv.build.vary.drafts import Draft, draft
from dreamenv.build.vary.trails import Leaf, Trail, columns, entries, folded, is_amount, leaves
from dreamenv.build.vary.wording import label, literal, say
from dreamenv.core.tasks import heading

MAX_ROWS = 12


def question(trail: Trail, random: Random) -> Draft | None:
    """None where the trail has ended at nothing that can be asked."""
    if rows := entries(trail.value):
        table = columns(rows)
        return random.choice((_count, _sum, _table))(trail, table, random) if table and len(rows) > 1 else None
    if not (fields := untold(trail)):
        return None
    field, value = random.choice(fields)
    return answered(trail.on(None, say(random, "value", field=label(field)), "value", (), value), value, random)


def untold(trail: Trail) -> list[tuple[str, Leaf]]:
    return [(field, value) for field, value in leaves(trail.value).items() if not trail.has_told(value)]


def answered(trail: Trail, value: Leaf, random: Random, form: str = "") -> Draft:
    is_text = isinstance(value, str)
    check = {"answer": {"equals" if is_text else "number": value}}
    return ended(trail, [check], str(value), form=say(random, form or ("as value" if is_text else "as number")))


def ended(trail: Trail, checks: Sequence[Any], answer: str = "", **more: Any) -> Draft:
    # A fraction can be written in several ways, so it is not looked for.
    evidence = [str(value) for value in trail.evidence if not isinstance(value, float)]
    return draft(trail.shape, trail.sentences, checks, list(trail.actions), answer, evidence=evidence, **more)


def _test(table: dict[str, list[Any]], random: Random) -> tuple[str, list[int], list[Leaf]]:
    """A condition in words, the entries that meet it, and the values that decide. It may be no condition."""
    field, values = random.choice(list(table.items()))
    bound = random.choice(values)
    if is_amount(field, values):
        test, met = f"{label(field)} above {literal(bound)}", [at for at, v in enumerate(values) if v > bound]
    else:
        test, met = (
            f"{label(field)} {literal(bound)}",
            [at for at, v in enumerate(values) if folded(v) == folded(bound)],
        )
    is_telling = 0 < len(met) < len(values) and len(set(values)) < len(values) + is_amount(field, values)
    return (test, met, values) if is_telling else ("", list(range(len(values))), values)


def _count(trail: Trail, table: dict[str, list[Any]], random: Random) -> Draft:
    test, met, values = _test(table, random)
    kind = "count some" if test else "count"
    return answered(trail.on(None, say(random, kind, test=test), kind, (), *values), len(met), random)


def _sum(trail: Trail, table: dict[str, list[Any]], random: Random) -> Draft | None:
    if not (amounts := [(field, values) for field, values in table.items() if is_amount(field, values)]):
        return None
    field, values = random.choice(amounts)
    trail = trail.on(None, say(random, "sum", field=label(field)), "sum", (), *values)
    return answered(trail, round(sum(values), 9), random)


def _table(trail: Trail, table: dict[str, list[Any]], random: Random) -> Draft | None:
    test, met, values = _test(table, random)
    keys = [f for f, cells in table.items() if len(set(map(folded, cells))) == len(cells) and not is_amount(f, cells)]
    if not keys or len(table) < 2 or len(met) > MAX_ROWS:
        return None
    others = [field for field in table if field != keys[0]]
    names = [keys[0], *random.sample(others, min(random.randint(1, 2), len(others)))]
    if len(set(map(heading, names))) < len(names):
        return None
    rows, answer = [[table[name][at] for name in names] for at in met], io.StringIO()
    csv.writer(answer, lineterminator="\n").writerows([names, *rows])
    kind = "table some" if test else "table"
    trail = trail.on(None, say(random, kind, test=test), kind, (), *values, *(cell for row in rows for cell in row))
    check = {"table": {"columns": names, "key": names[0], "rows": rows}}
    return ended(trail, [check], answer.getvalue(), form=say(random, "as table", columns=literal(",".join(names))))
