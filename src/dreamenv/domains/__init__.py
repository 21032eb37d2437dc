"""The seven domains, and how a world names one."""

from functools import cache
from pathlib import Path

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.world import Tool, World
from dreamenv.core.yamlfile import read_yaml
from dreamenv.domains.base import PROMPTS, Domain, Effect
from dreamenv.domains.custom import read_domain
from dreamenv.domains.gui import Android, Gui, Web
from dreamenv.domains.terminal import Terminal
from dreamenv.domains.tools import Search, Swe, ToolDomain

__all__ = ["NAMES", "Domain", "Effect", "find_domain"]

NAMES = ("mcp", "search", "terminal", "swe", "android", "web", "os")


def find_domain(name: str, folder: Path = Path()) -> Domain:
    """A built-in domain, or the one in a YAML file relative to `folder`."""
    if name.lower().endswith((".yaml", ".yml")):
        return read_domain(folder / name)
    if name.lower() not in NAMES:
        raise InputError(f"unknown domain '{name}'.{near_miss(name, NAMES)} Use {', '.join(NAMES)} or a .yaml file.")
    return _built_in(name.lower())


@cache
def _built_in(name: str) -> Domain:
    prompt = PROMPTS / f"{name}.jinja"
    match name:
        case "mcp":
            return ToolDomain(name, prompt, reads_show_start=True)
        case "search":
            return Search(name, prompt, tools=_tools(name), reads_show_start=True)
        case "swe":
            return Swe(name, prompt, tools=_tools(name))
        case "terminal":
            return Terminal(name, prompt, has_screen=True)
        case "android":
            return Android(name, prompt)
        case "web":
            return Web(name, prompt, language="python")
    return Gui(name, prompt, language="python")


def _tools(name: str) -> tuple[Tool, ...]:
    return tuple(read_yaml(World, PROMPTS / f"{name}.tools.yaml").tools)
