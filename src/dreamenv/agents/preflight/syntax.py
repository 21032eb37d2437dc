"""Bash, parsed by tree-sitter into the few forms that preflight follows.

That grammar is made for editors and differs from bash in places, so its tree is checked against the text: every
character must be accounted for, and operators are regrouped by bash's own precedence.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal, NamedTuple

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from dreamenv.core.programs.use import Unclear

MAX_CHARACTERS = 200_000

_BASH = Language(tree_sitter_bash.language())
_BARE = re.compile(r"""(?:\\[^\n]|[^\s'"$`\\;&|<>()])+""")
_IN_QUOTES = re.compile(r"""(?:\\.|\$(?![\w({\[@*#?$!\\-])|[^"$`\\])*""", re.DOTALL)
_INERT_DOCUMENT = re.compile(r"(?:\\[^\n]|\$\{\w+\}|\$(?![({\[])|[^$`\\])*")
_SPACE = re.compile(r"(?:\\\n)*[ \t](?:[ \t]|\\\n)*")
_SUM = re.compile(r"\$\(\( *[1-9]\d*(?: *[-+*/%] *[1-9]\d*)* *\)\)")  # one that cannot fail
_TEST_OPERATOR = re.compile(r"-[a-uw-zL]|[!=]?=|!")
_WORDS = {"word", "number", "string", "raw_string", "ansi_c_string", "concatenation", "brace_expression"}
_WORDS |= {"simple_expansion", "expansion", "command_substitution", "process_substitution", "arithmetic_expansion"}


class Part(NamedTuple):
    kind: Literal["text", "variable", "output", "pipe"]
    text: str
    quoted: bool = False
    script: "Script" = ()


Word = Sequence[Part]


class Redirect(NamedTuple):
    operator: str
    """With its descriptor, as in `2>>`."""
    target: Word


@dataclass
class Command:
    kind: Literal["simple", "group", "subshell", "if", "for", "while"]
    words: list[Word] = field(default_factory=list)
    assignments: list[tuple[str, Word]] = field(default_factory=list)
    redirects: list[Redirect] = field(default_factory=list)
    scripts: list["Script"] = field(default_factory=list)
    variable: str = ""


@dataclass
class Pipeline:
    after: str
    """`;`, `&&` or `||`."""
    commands: list[Command] = field(default_factory=list)
    negated: bool = False


Script = Sequence[Pipeline]


def parse(text: str) -> Script:
    if len(text) > MAX_CHARACTERS:
        raise Unclear(f"it is over {MAX_CHARACTERS:,} characters long")
    if re.search(r"[\0-\x08\x0b-\x1f\ud800-\udfff\ufeff]", text):
        raise Unclear("it holds control characters")
    source = text.encode() + b"\n"
    root = Parser(_BASH).parse(source).root_node
    if root.has_error:
        raise Unclear("it could not be parsed as bash")
    return _Reader(source).script(root.children)


def _check_blank(gap: str) -> None:
    if not re.fullmatch(r"(?:[ \t\n]|(?<=[ \t])\\\n|\\\n(?=[ \t]))*", gap):
        raise Unclear("part of it could not be parsed")


class _Reader:
    def __init__(self, source: bytes) -> None:
        self._source = source

    def script(self, nodes: Sequence[Node]) -> Script:
        if nodes:
            before, after = nodes[0].prev_sibling, nodes[-1].next_sibling
            _check_blank(self._span(before.end_byte if before else 0, nodes[0].start_byte))
            if after or not before:
                _check_blank(self._span(nodes[-1].end_byte, after.start_byte if after else len(self._source)))
        pipelines, expects_command = [Pipeline(";")], True
        for item in self._sequence(nodes):
            if isinstance(item, Command):
                if not expects_command:
                    raise Unclear("it is not clear where a command ends")
                pipelines[-1].commands.append(item)
            elif item == "!" and not pipelines[-1].commands:
                pipelines[-1].negated ^= True
            elif item in (";", "&&", "||", "\n"):
                if not expects_command:
                    pipelines.append(Pipeline(item.replace("\n", ";")))
            elif item not in ("|", "|&"):
                raise Unclear("it starts a background job" if item == "&" else f"'{item}' is not understood here")
            expects_command = isinstance(item, str)
        return [pipeline for pipeline in pipelines if pipeline.commands]

    def _sequence(self, nodes: Sequence[Node]) -> Iterator[Command | str]:
        for index, node in enumerate(nodes):
            gap = self._between(nodes[index - 1], node) if index else ""
            _check_blank(gap)
            if "\n" in gap.replace("\\\n", "") or self._text(node).startswith("\n"):
                yield "\n"
            yield from self._items(node)

    def _items(self, node: Node) -> Iterator[Command | str]:
        if node.type == "comment":
            if self._source[node.start_byte - 1 : node.start_byte] not in b" \t\n;" or "\n" in self._text(node):
                raise Unclear("it is not clear whether # starts a comment")
        elif not node.is_named:
            yield node.type
        elif node.type in ("list", "pipeline", "negated_command"):
            yield from self._sequence(node.children)
        elif node.type == "redirected_statement":
            body = node.child_by_field_name("body")
            *items, last = self._items(body) if body else [Command("simple")]
            if not isinstance(last, Command):
                raise Unclear("a redirection has no command")
            yield from [*items, last, *self._fill(last, node.children[bool(body) :], body)]
        else:
            yield self._command(node)

    def _command(self, node: Node) -> Command:
        children, command = node.children, Command("simple")
        match node.type, [child.type for child in children]:
            case (("command" | "variable_assignments" | "variable_assignment"), _):
                if self._fill(command, [node] if node.type == "variable_assignment" else children):
                    raise Unclear("it is not clear where a command ends")
            case "declaration_command", ["export", *_]:
                self._fill(command, children[1:], children[0])
                command.words.insert(0, [Part("text", "export")])
            case "test_command", [("[" | "[[") as bracket, *_]:
                leaves = list(self._test_leaves(node))
                self._check_spaces(leaves)
                command.words = [[Part("text", "test")], *(self._test_word(leaf, bracket) for leaf in leaves[1:-1])]
            case ("subshell", _) | ("compound_statement", ["{", *_]):
                command = Command("subshell" if node.type == "subshell" else "group")
                command.scripts = [self.script(children[1:-1])]
            case "if_statement", _:
                command = self._conditional(children[:-1])
            case "for_statement", ["for", "variable_name", "in", *_]:
                values = [child for child in children[3:-1] if child.type != ";"]
                self._check_spaces([children[2], *values])
                command = Command("for", [*map(self._word, values)], variable=self._text(children[1]))
                command.scripts = [self.script(children[-1].children[1:-1])]
            case "while_statement", _:
                scripts = [self.script(children[1:-1]), self.script(children[-1].children[1:-1])]
                command = Command("while", scripts=scripts)
            case _:
                raise Unclear(f"a {node.type.replace('_', ' ')} is not analysed")
        return command

    def _conditional(self, nodes: Sequence[Node]) -> Command:
        """`nodes` run from `if` or `elif` to just before `fi`."""
        kinds = [node.type for node in nodes]
        then = kinds.index("then")
        end = next((n for n, kind in enumerate(kinds) if kind in ("elif_clause", "else_clause")), len(nodes))
        otherwise: Script = ()
        if end < len(nodes):
            rest = [*nodes[end].children, *nodes[end + 1 :]]
            is_else = kinds[end] == "else_clause"
            otherwise = self.script(rest[1:]) if is_else else [Pipeline(";", [self._conditional(rest)])]
        return Command("if", scripts=[self.script(nodes[1:then]), self.script(nodes[then + 1 : end]), otherwise])

    def _fill(self, command: Command, nodes: Sequence[Node], before: Node | None = None) -> list[Command | str]:
        """Add words, assignments and redirections. Returns whatever follows a here-document's start on its line."""
        following: list[Command | str] = []
        self._check_spaces([before, *nodes] if before else nodes)
        for node in nodes:
            children = node.children
            if node.type == "variable_assignment" and not command.words:
                if not re.match(r"\w+=(?![ \t\n])", self._text(node)):
                    raise Unclear("an assignment is not a plain one")
                command.assignments.append((self._text(children[0]), self._word(children[2]) if children[2:] else []))
            elif node.type.endswith("_redirect"):
                start = 1 + (children[0].type == "file_descriptor")
                operator, rest = self._span(node.start_byte, children[start - 1].end_byte), children[start:]
                if node.type == "heredoc_redirect":
                    following += self._document(command, operator, rest)
                elif rest and re.fullmatch(r"[ \t]*", self._between(children[start - 1], rest[0])):
                    command.redirects.append(Redirect(operator, self._word(rest[0])))
                    self._fill(command, rest[1:], rest[0])  # the grammar takes later arguments for targets
                else:
                    raise Unclear(f"the redirection {operator} is not analysed")
            elif command.kind == "simple":
                command.words.append(self._word(children[0] if node.type == "command_name" else node))
            else:
                raise Unclear("it is not clear where a command ends")
        return following

    def _document(self, command: Command, operator: str, nodes: Sequence[Node]) -> list[Command | str]:
        start, *line, end = [node for node in nodes if node.type != "heredoc_body"]
        opening = re.fullmatch(r"""(['"]?)([\w.-]+)\1""", self._text(start))
        line_end = self._source.index(b"\n", start.end_byte)
        rest_of_line = self._span((line or [start])[-1].end_byte, line_end)
        *body, last = self._span(line_end + 1, end.end_byte + 1).removesuffix("\n").split("\n")
        lines = [text.lstrip("\t") if operator.endswith("-") else text for text in (*body, last)]
        is_one_line = all(node.end_byte <= line_end for node in line) and not rest_of_line.strip(" \t")
        if not (opening and is_one_line and lines[-1] == opening[2] and opening[2] not in lines[:-1]):
            raise Unclear("it is not clear where a here-document ends")
        text = "" if opening[1] else "\n".join(body) + "\n"
        if not _INERT_DOCUMENT.fullmatch(text):
            raise Unclear("a here-document may run commands")
        variables = [Part("variable", name, True) for name in re.findall(r"(?<!\\)\$\{?(\w+)", text)]
        command.redirects.append(Redirect(operator.rstrip("-") + "<", variables))
        own = next((n for n, node in enumerate(line) if node.type in ("pipeline", "&&", "||")), len(line))
        return [*self._fill(command, line[:own], start), *self._sequence(line[own:])]

    def _test_leaves(self, node: Node) -> Iterator[Node]:
        for child in node.children:
            yield from self._test_leaves(child) if child.type in ("unary_expression", "binary_expression") else [child]

    def _test_word(self, node: Node, bracket: str) -> Word:
        text = self._text(node)
        # Between double brackets a comparison of numbers is arithmetic, which may run commands.
        if _TEST_OPERATOR.fullmatch(text) or (bracket == "[" and re.fullmatch(r"-(?:eq|ne|[lg][te])", text)):
            return [Part("text", text, True)]
        if text.startswith("-"):
            raise Unclear(f"the test {text} is not analysed")
        return self._word(node)

    def _word(self, node: Node, quoted: bool = False) -> list[Part]:
        text, children = self._text(node), node.children
        if node.type in ("word", "number", "brace_expression", "extglob_pattern", "==") and _BARE.fullmatch(text):
            return [Part("text", text)]
        if node.type == "raw_string" or (node.type == "ansi_c_string" and re.fullmatch(r"\$'(?:\\[nt]|[^\\])*'", text)):
            inner = text[1:-1] if text[0] == "'" else text[2:-1].replace("\\n", "\n").replace("\\t", "\t")
            return [Part("text", inner, True)]
        if node.type == "concatenation" and not any(self._between(*pair) for pair in pairwise(children)):
            return [part for child in children for part in self._word(child)]
        if node.type == "string" and text[0] == text[-1] == '"':
            parts, position = [], node.start_byte + 1
            for child in (child for child in children if child.type in _WORDS):
                # The grammar counts the space before an expansion as part of it.
                start = child.end_byte - len(self._text(child).lstrip().encode())
                parts += [self._in_quotes(position, start), *self._word(child, True)]
                position = child.end_byte
            return [*parts, self._in_quotes(position, node.end_byte - 1)]
        text = text.lstrip() if quoted else text
        if variable := re.fullmatch(r"\$([A-Za-z_]\w*|[\d?$#])|\$\{(\w+)\}", text, re.ASCII):
            return [Part("variable", variable[1] or variable[2], quoted)]
        if _SUM.fullmatch(text) and node.type == "arithmetic_expansion":
            return [Part("output", "", True)]
        if node.type.endswith("_substitution") and re.fullmatch(r"[$<]\((?!\().*\)|`[^\\`]*`", text, re.DOTALL):
            return [Part("pipe" if text[0] == "<" else "output", text, quoted, self.script(children[1:-1]))]
        raise Unclear(f"{text[:40]} is not analysed")

    def _in_quotes(self, start: int, end: int) -> Part:
        if not _IN_QUOTES.fullmatch(text := self._span(start, end)):
            raise Unclear("a quoted text may run commands")
        return Part("text", re.sub(r'\\([$`"\\])|\\\n', lambda escape: escape[1] or "", text), True)

    def _check_spaces(self, nodes: Sequence[Node]) -> None:
        for left, right in pairwise(nodes):
            gap, redirects = self._between(left, right), self._text(right)[:1] in "<>&" and right.type not in _WORDS
            # Digits or {name} right before a redirection are its descriptor.
            touches = not gap and redirects and not re.search(r"(?:^|\s)\d+$|\}$", self._text(left))
            if not (touches or _SPACE.fullmatch(gap)):
                raise Unclear("it is not clear where a word ends")

    def _between(self, left: Node, right: Node) -> str:
        return self._span(left.end_byte, right.start_byte)

    def _text(self, node: Node) -> str:
        return self._span(node.start_byte, node.end_byte)

    def _span(self, start: int, end: int) -> str:
        return self._source[start:end].decode(errors="replace")
