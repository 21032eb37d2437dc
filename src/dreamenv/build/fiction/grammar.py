"""The sentence forms that every invented world shares. Questions and pages are written from them, and read by them."""

NAME = r"[A-Z][a-z]+(?: [A-Z][a-z]+)*"
JOINER = ", and "
"""Between two phrases in one sentence."""

GROUPS = ("{plural} whose {label} is {path}", "{plural} with {path} as their {label}")
"""The rows that link to one row. It also heads their list on that row's page."""

QUESTIONS = {
    "value": (
        "What is {path}?",
        "Find {path}.",
        "Could you look up {path}?",
        "I am checking an article, and need {path}.",
        "What do the sources give as {path}?",
        "A reader has written in to ask for {path}. Please find it.",
        "My notes are missing {path}. What is it?",
    ),
    "count": (
        "Count the {group} for which {test}.",
        "Among the {group}, how many are there for which {test}?",
        "Consider the {group}. In how many cases is it true that {test}?",
        "Go through the {group}, and count those where {test}.",
    ),
    "sum": (
        "What is the combined {label} of all the {group}?",
        "Add up the {label} of all the {group}.",
        "Take the {group}. What does their {label} come to in all?",
        "I need one figure: the {label}, summed over the {group}.",
    ),
    "extreme": (
        "Which of the {group} has the {end} {label}, and what is it?",
        "Among the {group}, find the one with the {end} {label}, and give that figure.",
        "Rank the {group} by {label}. Give the {end} figure and whose it is.",
    ),
    "table": (
        "List all the {group}, with the details named below.",
        "I am compiling a survey of the {group}. Please cover every one.",
        "Make a complete table of the {group}.",
        "Find all the {group}, and look up each one.",
        "For a reference book, gather the facts on all the {group}.",
    ),
}
FORMS = (
    "Answer with a Markdown table, with no units in its cells, under this heading: | {columns} |",
    "Reply as a Markdown table, and leave units out. Its columns: | {columns} |",
    "End with a Markdown table that has these columns, and write numbers without units: | {columns} |",
)
HIGH_ENDS = {"amount": "greatest", "year": "latest"}
LOW_ENDS = {"amount": "smallest", "year": "earliest"}
ABOVE = {"amount": "above", "year": "after"}
BELOW = {"amount": "below", "year": "before"}
