"""Follows a script down every way that it may go, without running it, and gathers its effects."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from posixpath import join, normpath

from dreamenv.agents.preflight.commands import check_setting, is_trusted, run_program, unwrap
from dreamenv.agents.preflight.disk import is_pattern
from dreamenv.agents.preflight.machine import Machine
from dreamenv.agents.preflight.syntax import Command, Pipeline, Redirect, Script, parse
from dreamenv.agents.preflight.words import SOME_WORDS, Expander, assign
from dreamenv.core.programs.use import SOME_TEXT, Arguments, Search, Unclear

MAX_WAYS = 64
MAX_COMMANDS = 5000

Ways = list[tuple[Machine, bool]]
"""Each with whether its last command succeeded."""


class TooMuch(Exception):
    """Unlike `Unclear`, it ends the whole analysis."""


class Shell:
    def __init__(self) -> None:
        self._budget = MAX_COMMANDS
        self._listed: Sequence[Search] = ()

    def run(self, text: str, machines: Sequence[Machine]) -> list[Machine]:
        try:
            ends = self._script(parse(text), [(machine, True) for machine in machines])
            # A later step would run in a new shell, after who knows how much of this one.
            return _distinct(replace(end, is_lost=end.is_lost or end.may_have_ended) for end, _ in ends)
        except Unclear as error:
            machines[0].note("unclear", detail=str(error))
        except (TooMuch, RecursionError):
            machines[0].note("unclear", detail="it has too many steps or branches to follow")
        return list(machines)

    def _script(self, script: Script, ways: Ways) -> Ways:
        for pipeline in script:
            runs = {";": (True, False), "&&": (True,), "||": (False,)}[pipeline.after]
            starts = _distinct(machine for machine, succeeded in ways if succeeded in runs)
            ends = [way for machine in starts for way in self._pipeline(pipeline, machine)]
            ways = [*(way for way in ways if way[1] not in runs), *((m, ok != pipeline.negated) for m, ok in ends)]
            ways = [(m, ok) for ok in (True, False) for m in _distinct(m for m, result in ways if result == ok)]
        return ways

    def _pipeline(self, pipeline: Pipeline, start: Machine) -> Ways:
        if len(pipeline.commands) == 1:
            return self._command(pipeline.commands[0], start, ())
        machines, piped = [start], list[Search]()
        for command in pipeline.commands:
            ends = [end for machine in machines for end, _ in self._command(command, machine, piped)]
            piped = list(self._listed) if command.kind == "simple" else []
            machines = _distinct(_leave(start, end) for end in ends)
        for machine in machines:
            _check_order(start, machine)
        return _either(machines)

    def _command(self, command: Command, start: Machine, piped: Sequence[Search]) -> Ways:
        if (budget := self._budget - 1) < 0:
            raise TooMuch
        self._budget, machine, name = budget, start.copy(), ""
        expander = Expander(machine, lambda script: self._substitute(script, machine))
        try:
            expanded = [expander.arguments(word) for word in command.words]
            words = [word for group in expanded for word in group]
            for redirect in command.redirects:
                self._redirect(redirect, machine, expander)
            if command.kind != "simple":
                return self._compound(command, machine, words)
            name = "".join(words[:1]).replace(SOME_TEXT, "?")
            # The locale orders a pattern's matches, and the last of them would be the target.
            operands = [pair for pair in zip(command.words, expanded, strict=True) if pair[1][0][:1] != "-"]
            if name in ("cp", "mv", "ln") and operands[-1][1][1:] and any(is_pattern(p.text) for p in operands[-1][0]):
                machine.note("unclear", detail=f"{name}: its target is whichever path a pattern matches last")
            values = [(variable, expander.value(word)) for variable, word in command.assignments]
            for variable, value in values:
                if (name, variable) != ("read", "IFS"):
                    (check_setting if words else assign)(machine, variable, value)
            if len(values) > 1 and not words:  # a later one may use an earlier one
                machine.variables |= {variable: SOME_TEXT for variable, _ in values[1:]}
            if words == ["export"] and values:
                machine.variables |= values
                return _either([machine])
            is_fed = any("<" in redirect.operator for redirect in command.redirects)
            return self._simple(words, machine, () if is_fed else piped)
        except Unclear as error:
            machine.note("unclear", detail=f"{name}: {error}".removeprefix(": ").replace(SOME_TEXT, "?"))
            self._listed = ()
            return _either([machine])

    def _simple(self, words: list[str], machine: Machine, piped: Sequence[Search]) -> Ways:
        self._listed = ()
        if is_trusted(machine, words):
            return _either([machine])
        match words:  # the shell's own commands act on it only when nothing wraps them
            case ["cd", *arguments]:
                return _change_folder(machine, arguments)
            case ["set", *options] if re.fullmatch(r"(?:-[eux]+ |-[eux]*o pipefail )+", " ".join([*options, ""])):
                machine.may_have_ended = True
            case ["exit", *_]:
                machine.may_have_ended = True
            case ["read", *arguments]:
                for variable in Arguments(arguments, "r").operands:
                    if not variable.isidentifier():
                        raise Unclear("it may evaluate a subscript")
                    assign(machine, variable, SOME_TEXT)
            case _:
                words = unwrap(machine, words)
                if words[:2] in (["bash", "-c"], ["sh", "-c"]) and len(words) == 3:
                    return self._inner_shell(words[0], words[2], machine)
                if words:
                    self._listed = run_program(machine, words, piped)
        return _either([machine])

    def _inner_shell(self, shell: str, text: str, machine: Machine) -> Ways:
        if shell == "sh" and re.search(r"&>|>&(?!\d)|\{|\[\[|\$'|<[<(]|\|&", text):
            raise Unclear("sh may read this differently from bash")
        ends = self._script(parse(text), [(replace(machine, variables={}), True)])
        self._listed = ()  # its last command is not all that prints
        return [(_leave(machine, end), succeeded) for end, succeeded in ends]

    def _compound(self, command: Command, machine: Machine, words: list[str]) -> Ways:
        first, *others = command.scripts
        if command.kind == "for" and not any(SOME_TEXT in word for word in words):
            ways = [(machine, True)]
            for word in words:
                ways = [(way.copy(), succeeded) for way, succeeded in ways]
                for way, _ in ways:
                    assign(way, command.variable, word)
                ways = self._script(first, ways)
            return ways
        if command.kind in ("for", "while"):
            # It runs any number of times, so it is followed until a round brings nothing new.
            seen, fresh = [machine], [machine]
            while fresh:
                ways = [(way.copy(), True) for way in fresh]
                for way, _ in ways if command.variable else ():
                    assign(way, command.variable, SOME_TEXT)
                reached: list[Machine] = []
                for script in command.scripts:
                    ways = self._script(script, ways)
                    reached += [way for way, _ in ways]
                fresh = _distinct(way for way in reached if way not in seen)
                seen = _distinct([*seen, *fresh])
            return _either(seen)
        ways = self._script(first, [(machine, True)])
        if command.kind == "if":
            then, otherwise = ([(way, True) for way, succeeded in ways if succeeded == ok] for ok in (True, False))
            return self._script(others[0], then) + self._script(others[1], otherwise)
        return [(_leave(machine, way), succeeded) for way, succeeded in ways] if command.kind == "subshell" else ways

    def _substitute(self, script: Script, machine: Machine) -> None:
        if any(
            end.disk != machine.disk or end.is_lost > machine.is_lost
            for end, _ in self._script(script, [(machine, True)])
        ):
            machine.note("unclear", detail="a substitution changes files")

    def _redirect(self, redirect: Redirect, machine: Machine, expander: Expander) -> None:
        if redirect.operator in ("<<<", "0<<<"):
            expander.value(redirect.target)
            return
        target, *others = expander.arguments(redirect.target)
        if others or SOME_WORDS in target or target[:1] in ("", "!"):  # zsh reads >! as one operator
            raise Unclear("a redirection's target is known only when it runs")
        if redirect.operator in ("<", "0<"):
            machine.read(target)
            if target != "/dev/stdin" and not machine.find(target)[1].exists:
                raise Unclear(f"it would fail, since {target} does not exist")
        elif re.fullmatch(r"[12&]?>>?|[12]?>\|", redirect.operator):
            appends = redirect.operator.endswith(">>")
            machine.write(target, appends)
            machine.has_appended |= appends
        elif not (redirect.operator in (">&", "1>&", "2>&") and target in ("1", "2")):
            if redirect.operator[-1] in ">|" or (redirect.operator == ">&" and not target.isdigit()):
                machine.write(target, redirect.operator.endswith(">>"))
            raise Unclear(f"the redirection {redirect.operator}{target} is not analysed")


def _change_folder(machine: Machine, arguments: Sequence[str]) -> Ways:
    path, *others = Arguments(arguments, "").operands or [machine.rules.home]
    if path == "-":
        path = machine.variables.get("OLDPWD", SOME_TEXT)
    if others or (machine.rules.environment.get("CDPATH") and not re.match(r"/|\.\.?(?:/|$)", path)):
        raise Unclear("it is not clear where it leads")
    physical = machine.find(path)[0]
    folder = normpath(join(machine.folder, path))  # bash takes `..` off the path as it was spelt
    here, entry = machine.find(folder)
    if entry.kind != "folder":
        if physical != here:
            raise Unclear("it is not clear where it leads")
        return [(machine, False)]
    moved = replace(machine, folder=folder, here=here, variables={**machine.variables, "OLDPWD": machine.folder})
    is_sure = entry.real == here == physical and not machine.is_lost and os.access(here, os.X_OK)
    return [(moved, True)] if is_sure else [(moved, True), (machine, False)]


def _leave(outer: Machine, inner: Machine) -> Machine:
    """After a subshell, only its changes to files remain."""
    is_lost = inner.is_lost or (inner.may_have_ended > outer.may_have_ended and inner.disk != outer.disk)
    return replace(outer, disk=inner.disk, is_lost=is_lost, has_appended=inner.has_appended)


def _check_order(start: Machine, end: Machine) -> None:
    """A pipeline's commands run at once, so none may change where another's paths lead."""
    for path, entry in end.disk.changes.items():
        if entry != start.disk.changes.get(path) and (entry.kind != "file" or entry.is_shared):
            return end.note("unclear", detail="it makes or moves folders or links while other commands run")


def _either(machines: Iterable[Machine]) -> Ways:
    return [(machine, succeeded) for machine in machines for succeeded in (True, False)]


def _distinct(machines: Iterable[Machine]) -> list[Machine]:
    kept: list[Machine] = []
    for machine in machines:
        if machine not in kept:
            kept.append(machine)
        if len(kept) > MAX_WAYS:
            raise TooMuch
    return kept
