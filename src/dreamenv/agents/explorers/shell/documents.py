"""Generated files that are not code: tables, logs, settings and notes. Each function gives a name and a text."""

import json
from collections.abc import Callable, Iterable
from datetime import timedelta

import yaml

from dreamenv.agents.explorers.shell.words import Words

File = tuple[str, str]

_TEXT_COLUMNS = {
    **{"name": "{noun}", "item": "{adjective} {noun}", "kind": "{adjective}", "owner": "{user}", "user": "{user}"},
    **{"city": "{city}", "status": "{status}", "date": "{date}", "code": "{hex}", "host": "{ip}", "action": "{verb}"},
    **{"email": "{user}@example.com", "version": "{version}", "category": "{nouns}"},
}
_NUMBER_COLUMNS = {
    **dict.fromkeys(("count", "qty", "score", "age", "size", "total", "stock", "hours"), "{number}"),
    **dict.fromkeys(("price", "amount", "weight", "cost"), "{price}"),
}


def lines(rows: Iterable[str]) -> str:
    return "".join(f"{row}\n" for row in rows)


def _rows(words: Words, most: int) -> list[dict[str, str]]:
    names = words.sample(list(_TEXT_COLUMNS), words.randint(1, 3))
    # A small pool for each column, so that sorting and counting find repeats.
    pools = {name: words.distinct(_TEXT_COLUMNS[name], 2, 9) for name in names}
    numbers, first = words.sample(list(_NUMBER_COLUMNS), words.randint(1, 2)), words.choice((0, 0, 1, 1, 101, 2040))
    return [
        ({"id": str(first + index)} if first else {})
        | {name: words.choice(pool) for name, pool in pools.items()}
        | {name: words.fill(_NUMBER_COLUMNS[name]) for name in numbers}
        for index in words.few(2, most)
    ]


def table(words: Words) -> File:
    rows, (suffix, comma) = _rows(words, 9), words.choices([("csv", ","), ("tsv", "\t")], [6, 1])[0]
    return f"{words['stem']}.{suffix}", lines(map(comma.join, [list(rows[0]), *(list(row.values()) for row in rows)]))


def records(words: Words) -> File:
    rows = [
        {name: json.loads(value) if name in _NUMBER_COLUMNS or name == "id" else value for name, value in row.items()}
        for row in _rows(words, 4)
    ]
    if words.chance(0.4):
        return f"{words['stem']}.jsonl", lines(json.dumps(row, ensure_ascii=False) for row in rows)
    return f"{words['stem']}.json", json.dumps(rows[:4], indent=words.choice((2, 2, None)), ensure_ascii=False) + "\n"


def log(words: Words) -> File:
    form = words.choice(
        (
            "{time:%Y-%m-%d %H:%M:%S} {level} {message}",
            "{time:%Y-%m-%dT%H:%M:%SZ} [{level}] {part}: {message}",
            "[{time:%H:%M:%S}] {level:5} {message}",
            "{time:%b %d %H:%M:%S} {host} {part}[{pid}]: {message}",
            'level={level} service={part} msg="{message}"',
            "{level}:{part}:{message}",
            '{ip} - - [{time:%d/%b/%Y:%H:%M:%S} +0000] "{method} /{part} HTTP/1.1" {code} {pid}',
            "{time:%H:%M} {method} /api/{part} {code} {pid}ms",
        )
    )
    time, host, rows = words.moment(), words.one("web{digit}|db{digit}|{noun}"), []
    parts, addresses = words.distinct("{noun}|{nouns}", 2, 4), words.distinct("{ip}", 2, 4)
    usual = words.distinct("{verb} {noun} {number}|{noun} {status}|{user} logged in|{verb} took {number}ms|{phrase}")
    for _ in words.few(3, 10):
        time += timedelta(seconds=words.randint(0, 400))
        level = words.choices(("INFO", "DEBUG", "WARN", "ERROR"), (5, 1, 2, 2))[0]
        failed = words.one("cannot {verb} {noun}: {problem}|{noun} {number} {problem}|{problem}, retry {digit}")
        message = failed if level in ("WARN", "ERROR") else words.choice(usual)
        request = {"ip": words.choice(addresses), "method": words.one("GET|GET|GET|POST|PUT|DELETE")}
        request |= {"code": words.one("200|200|200|201|302|403|404|500"), "pid": words["number"]}
        rows.append(
            form.format(time=time, level=level, message=message, part=words.choice(parts), host=host, **request)
        )
    return words.one("app|access|error|server|{noun}|{verb}|{noun}-{date}") + ".log", lines(rows)


def _settings(words: Words) -> dict[str, object]:
    makers: list[Callable[[], tuple[str, object]]] = [
        lambda: (words["setting"], int(words.one("{number}|{digit}0|80{digit}0"))),
        lambda: (words["flag"], words.chance(0.5)),
        lambda: (words.one("name|mode|label|{noun}|{noun}_type"), words.one("{noun}|{adjective}")),
        lambda: (words.one("host|{noun}_host"), words.one("{ip}|localhost|{noun}.internal")),
        lambda: (words.one("path|{noun}_dir|output"), words.one("/var/{folder}/{noun}|./{folder}|/srv/{noun}")),
        lambda: words.choice([("version", words["version"]), ("owner", words["user"]), ("region", words["city"])]),
    ]
    return dict(words.choices(makers, (4, 2, 2, 1, 1, 1))[0]() for _ in words.few(2, 5))


def config(words: Words) -> File:
    stem = words.one("config|settings|app|{noun}|{noun}|{adjective}")
    suffix = words.one("json|json|yaml|yml|ini|toml|conf|cfg|properties|xml")
    top, sections = _settings(words), {name: _settings(words) for name in words.distinct("{noun}|{folder}", 0, 2)}
    equals, case = words.one("=| = "), words.choice((str.upper, str.lower) if suffix == "conf" else (str.lower,))

    def pairs(settings: dict[str, object]) -> str:
        plain = {
            name: value if isinstance(value, str) and suffix != "toml" else json.dumps(value)
            for name, value in settings.items()
        }
        if suffix == "xml":
            return lines(f"  <{name}>{value}</{name}>" for name, value in plain.items())
        return lines(f"{case(name)}{equals}{value}" for name, value in plain.items())

    nested = {**top, **sections, **({f"{words['noun']}s": words.distinct("{noun}", 1, 3)} if words.chance(0.4) else {})}
    match suffix:
        case "json":
            text = json.dumps(nested, indent=words.choice((2, 4)), ensure_ascii=False) + "\n"
        case "yaml" | "yml":
            text = yaml.safe_dump(nested, sort_keys=False, allow_unicode=True)
        case "ini" | "toml":
            text = "\n".join(f"[{name}]\n{pairs(inner)}" for name, inner in {"general": top, **sections}.items())
        case "xml":
            text = f'<?xml version="1.0"?>\n<{stem}>\n{pairs(top)}</{stem}>\n'
        case _:
            text = words.one("|# {Phrase}\n") + pairs(top)
    return f"{stem}.{suffix}", text


def markdown(words: Words, title: str = "") -> File:
    blocks = [f"# {title or words.one('{Noun}|{Noun} {nouns}|{Noun} notes|Meeting {date}')}\n"]
    for _ in words.few(1, 3):
        bullet = words.one("- |- |* |- [ ] |- [x] |1. ")
        prose = words.one("{Phrase}.\n|{Phrase}. {Phrase}.\n|```\n./{verb}.sh --{flag}\n```\n|TODO: {phrase}\n")
        blocks += [words.one("## {Noun}s\n|## Usage\n|## Setup\n|## {version}\n")] * words.chance(0.6)
        blocks.append(lines(bullet + words["phrase"] for _ in words.few(2, 4)) if words.chance(0.5) else prose)
    return words.one("{stem}|{stem}|NOTES|TODO|CHANGELOG|guide") + ".md", "\n".join(blocks)


def plain(words: Words) -> File:
    form = words.choice(
        (
            *("{Phrase}.", "{phrase}", "{phrase}|TODO {phrase}||{Phrase}!", "{noun}", "{Noun}|{noun}", "{user}"),
            *("{city}", "{number}", "{number}", "{price}", "{noun} {number}", "{user}:{number}:{city}", "{ip} {noun}"),
            *("{date} {phrase}", "{noun}=={version}", "https://{noun}.example.org/{noun}", "{adjective} {noun}"),
        )
    )
    rows = [words.one(form) for _ in words.few(1, 8)]
    rows += words.choices(rows, k=words.choice((0, 0, 1, 3)))
    words.shuffle(rows)
    name = words.one(
        "{stem}.txt|" * 8 + "{stem}.dat|{stem}.list|{NOUN}|.{noun}rc|{adjective} {noun}.txt|{stem}.txt.bak"
    )
    return name, words.choices((lines(rows), "\n".join(rows), ""), (30, 1, 1))[0]


def page(words: Words) -> File:
    if words.chance(0.4):
        rule = ".{noun} {{\n  color: #{hex};\n  margin: {digit}px;\n}}"
        return f"{words['stem']}.css", lines(words.fill(rule) for _ in words.few(1, 3))
    tags = '<h1>{Noun}s</h1>|<p>{Phrase}.</p>|<a href="/{noun}">{verb}</a>|<img src="{noun}.png">'
    body = lines(f"  {words.one(tags)}" for _ in words.few(1, 4))
    return words.one(
        "index|{stem}"
    ) + ".html", f"<html>\n<title>{words['Noun']}</title>\n<body>\n{body}</body>\n</html>\n"


def document(words: Words) -> File:
    return words.choices((table, records, log, config, markdown, plain, page), (3, 2, 3, 4, 2, 6, 1))[0](words)
