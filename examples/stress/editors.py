"""Three agents that add a line to a changelog. All pass when nothing goes wrong.

dreamenv stress examples/stress/world.yaml --agent examples/stress/editors.py:naive
"""

FILE, HEADING = "CHANGELOG.md", "## Unreleased\n"


def naive(instruction, tools, step):
    """Retries a failed edit, though it may have taken effect."""
    persist(step, "edit", file_path=FILE, old_string=HEADING, new_string=HEADING + entry(instruction))


def checking(instruction, tools, step):
    """Looks before each try, and believes what it sees."""
    edit = {"file_path": FILE, "old_string": HEADING, "new_string": HEADING + entry(instruction)}
    while entry(instruction) not in persist(step, "read_file", file_path=FILE):
        if not step("edit", edit).is_error:
            break


def careful(instruction, tools, step):
    """Makes an edit that cannot take effect twice, since it breaks up the text that it looks for."""
    first = persist(step, "read_file", file_path=FILE).removeprefix(HEADING).partition("\n")[0]
    persist(step, "edit", file_path=FILE, old_string=HEADING + first, new_string=HEADING + entry(instruction) + first)


def entry(instruction):
    return instruction.split('"')[1] + "\n"


def persist(step, tool, **arguments):
    for _ in range(6):
        seen = step(tool, arguments)
        if not seen.is_error:
            break
    return seen.text
