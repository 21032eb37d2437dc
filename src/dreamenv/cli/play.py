"""`dreamenv play`."""

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from dreamenv.cli.controls import FAULT_FORM, EpisodeOptions, Resume, fault_line, parse_fault
from dreamenv.cli.display import show, tell, tell_error
from dreamenv.cli.options import WorldName, with_shared_options
from dreamenv.cli.outputs import require_room_for_episode
from dreamenv.cli.stepping import parse_typed, step_and_show
from dreamenv.core.errors import DreamenvError, InputError, near_miss

if TYPE_CHECKING:
    from dreamenv.simulate.blocking import Episode
    from dreamenv.simulate.simulator import Simulator

COMMANDS = {
    ":undo": "take back the last step",
    ":fork": "go on in a new branch, keeping this one",
    ":switch": "N: go to branch N",
    ":history": "list this branch's steps",
    ":why": "show the model's reasoning for the last step",
    ":faults": "list this branch's faults; with off, drop them; with on, bring them back",
    ":fault": f"{FAULT_FORM}: add a fault",
    ":instruct": "TEXT: instruct the model from now on; with no text, stop",
    ":next": "TEXT: instruct the model for the next step only",
    ":save": "FILE: save this branch, for --resume",
    ":reset": "go back to the start",
    ":help": "show this, the tools, and actions to try",
    ":quit": "leave",
}


@with_shared_options
def play(options: EpisodeOptions, world: WorldName, resume: Resume = None) -> None:
    """Type actions and see observations, with undo and fork."""
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  (gives `input` editing and history)

    with options.load(world, options.store) as simulator:
        episode = options.begin(simulator, resume)
        player = Player(simulator, episode, [options.store, *simulator.files])
        tell(f"{simulator.world.description.strip()}\nType an action, or :help.\n".lstrip())
        player.show_screen()
        while True:
            try:
                line = input(f"{player.branch + 1}:{player.episode.steps + 1}> " if sys.stdin.isatty() else "")
                if line.strip().lower() in (":quit", ":q", ":exit"):
                    return
                player.obey(line.strip())
            except EOFError:
                return
            except KeyboardInterrupt:
                tell("\nInterrupted. Type :quit to leave.")
            except DreamenvError as error:
                tell_error(error)


class Player:
    def __init__(self, simulator: "Simulator", episode: "Episode", inputs: list[Path | None]) -> None:
        self.simulator, self.branches, self.branch, self.inputs = simulator, [episode], 0, inputs
        self.next_instruction, self.dropped = "", simulator.world.faults

    @property
    def episode(self) -> "Episode":
        return self.branches[self.branch]

    def show_screen(self) -> None:
        if self.episode.screen:
            show(f"{self.episode.screen}\n")

    def obey(self, line: str) -> None:
        command, _, argument = line.partition(" ")
        label = self.simulator.domain.label
        match command.lower(), argument.strip():
            case "", _:
                pass
            case ":undo", _:
                tell(f"Undid: {label(self.episode.undo().action)}")
            case ":fork", _:
                self.branches.append(self.episode.fork())
                tell(f"Now in branch {len(self.branches)}. :switch {self.branch + 1} goes back.")
                self.branch = len(self.branches) - 1
            case ":switch", number:
                if not (number.isdecimal() and 1 <= int(number) <= len(self.branches)):
                    raise InputError(f"Give a branch from 1 to {len(self.branches)}, as in :switch 1")
                self.branch = int(number) - 1
                self.show_screen()
            case ":history", _:
                for index, turn in enumerate(self.episode.turns, 1):
                    kind = f", {turn.observation.fault.kind}" if turn.observation.fault else ""
                    show(f"{index}> {label(turn.action)}  [{turn.observation.source}{kind}]")
            case ":faults", switch:
                self.switch_faults(switch.lower())
            case ":fault", text:
                if not text:
                    raise InputError(f"Give a fault, as in :fault {FAULT_FORM}")
                self.episode.faults += [parse_fault(text, self.simulator)]
                self.switch_faults("")
            case ":instruct", text:
                self.episode.instructions = text
                tell("Every step now goes to the model, with that instruction." if text else "No instruction.")
            case ":next", text:
                self.next_instruction = text
                tell("The next step goes to the model, with that instruction." if text else "No instruction.")
            case ":why", _:
                show((self.episode.steps and self.episode.turns[-1].observation.reasoning) or "No reasoning was given.")
            case ":save", path:
                if not path:
                    raise InputError("Name a file, as in :save episode.jsonl")
                require_room_for_episode(Path(path), self.inputs)
                self.episode.save(path)
                tell(f"Saved to {path}.")
            case ":reset", _:
                self.episode.reset()
                self.show_screen()
            case ":help", _:
                self.help()
            case word, _ if word.startswith(":") and word[1:].isalpha():
                raise InputError(
                    f"Unknown command {word}.{near_miss(word, COMMANDS)} To send it as an action, put it in quotes."
                )
            case _:
                action = parse_typed(line, self.simulator.domain, self.simulator.tools)
                step_and_show(self.simulator, self.episode, action, instruction=self.next_instruction)
                self.next_instruction = ""

    def switch_faults(self, switch: str) -> None:
        if switch == "off":
            self.dropped, self.episode.faults = self.episode.faults or self.dropped, []
        elif switch == "on":
            self.episode.faults += [fault for fault in self.dropped if fault not in self.episode.faults]
        elif switch:
            raise InputError("Type :faults, :faults on or :faults off. To add one, use :fault.")
        show("\n".join(map(fault_line, self.episode.faults)) or "No faults.")

    def help(self) -> None:
        for command, meaning in COMMANDS.items():
            tell(f"  {command:9} {meaning}")
        if self.simulator.tools:
            tell('\nTools, called as: tool {"argument": "value"}')
        for tool in self.episode.tools:
            tell(f"  {tool.name}({', '.join(tool.inputSchema.get('properties', ()))})")
        if self.simulator.world.suggestions:
            tell("\nTry:")
        for action in self.simulator.world.suggestions:
            is_call = isinstance(action, dict) and "name" in action and self.simulator.domain.calls_tools
            label = self.simulator.domain.label(self.simulator.domain.action(action))
            tell(f"  {label if is_call else action if isinstance(action, str) else json.dumps(action)}")
