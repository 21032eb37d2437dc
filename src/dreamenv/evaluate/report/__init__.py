"""One self-contained HTML page about a run: no script, and nothing fetched."""

import json
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import JsonValue

from dreamenv.core.files import write_text
from dreamenv.evaluate.report.differences import legible, side_by_side
from dreamenv.evaluate.summary import Summary


def write_report(path: Path, title: str, settings: Mapping[str, JsonValue], summary: Summary) -> None:
    templates = Environment(
        loader=PackageLoader("dreamenv.evaluate", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: legible(value) if type(value) is str else value,  # a macro's markup is left alone
    )
    templates.filters["points"] = lambda share: f"{100 * share:.1f}"
    page = templates.get_template("page.jinja").generate(
        title=title,
        settings={name: _text(value) for name, value in settings.items()},
        whole=summary.breakdown(),
        worst=[(worst, side_by_side(worst.truth, worst.prediction or "")) for worst in summary.worst()],
    )
    write_text(path, page)


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
