"""Small sites with real state, made from a seed: a shop, a to-do list, a wiki, a form and a paged table."""

from functools import cache
from pathlib import Path
from random import Random
from typing import Any
from urllib.parse import quote

import jinja2
import yaml

from dreamenv.core.errors import InputError, near_miss
from dreamenv.core.files import read_text
from dreamenv.core.world import World
from dreamenv.record.sites.server import NOT_FOUND, Fields, Response

HERE = Path(__file__).parent
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")

_TEMPLATES = jinja2.Environment(loader=jinja2.FileSystemLoader(HERE), autoescape=True, undefined=jinja2.StrictUndefined)


@cache
def themes() -> dict[str, dict[str, list[str]]]:
    return dict(yaml.safe_load(read_text(HERE / "themes.yaml")))


class Generated:
    """A kind gives `initial`, `show` and `change`, and has a template of its name."""

    kind: str
    description: str

    def __init__(self, seed: int) -> None:
        self._seed = f"{self.kind} {seed}"
        self.theme = Random(self._seed).choice(list(themes()))
        self.host = f"{self.theme}-{self.kind}.example"
        self.reset()

    def reset(self) -> None:
        random = Random(f"{self._seed} contents")
        things = [(name, group) for group, names in themes()[self.theme].items() for name in names]
        self.state = self.initial(random, random.sample(things, len(things)))
        self._notice = ""

    def world(self) -> World:
        return World(domain="web", description=f"A browser on {self.host}. {self.description}", state=self.state)

    def respond(self, path: str, query: Fields, form: Fields | None) -> Response:
        parts = path.strip("/").split("/", 1)
        if form is not None:
            target, self._notice = self.change(parts, form)
            return Response(status=303, location=quote(target, safe="/?="))
        if (page := self.show(parts, query)) is None:
            return NOT_FOUND
        notice, self._notice = self._notice, ""
        template = _TEMPLATES.get_template(f"{self.kind}.jinja")
        return Response(template.render(theme=self.theme.title(), notice=notice, **self.state, **page).encode())

    def initial(self, random: Random, things: list[tuple[str, str]]) -> dict[str, Any]:
        raise NotImplementedError

    def show(self, path: list[str], query: Fields) -> dict[str, Any] | None:
        """What the template needs besides the state, or None where there is no page."""
        raise NotImplementedError

    def change(self, path: list[str], form: Fields) -> tuple[str, str]:
        """Apply a form. Gives the page to go to, and a notice to show on it once."""
        return "/", ""


class Shop(Generated):
    kind = "shop"
    description = "A shop with search, product pages, a basket, and a checkout that asks for an address."

    def initial(self, random: Random, things: list[tuple[str, str]]) -> dict[str, Any]:
        products = {
            name: {"group": group, "price": random.randrange(4, 160) / 4, "stock": random.choice((0, 1, 2, 5, 9, 24))}
            for name, group in things[: random.randint(3, 5)]
        }
        return {"products": products, "basket": {}, "next_order": random.randint(100, 900)}

    def show(self, path: list[str], query: Fields) -> dict[str, Any] | None:
        products, words = self.state["products"], query.get("q", "")
        match path:
            case [""]:
                found = [name for name in products if words.lower() in f"{name} {products[name]['group']}".lower()]
                return {"page": "Results" if words else "Products", "found": found, "words": words}
            case ["product", name] if name in products:
                return {"page": name}
            case ["basket"]:
                total = sum(products[name]["price"] * count for name, count in self.state["basket"].items())
                return {"page": "Basket", "total": total}
        return None

    def change(self, path: list[str], form: Fields) -> tuple[str, str]:
        products, basket = self.state["products"], self.state["basket"]
        match path:
            case ["add", name] if name in products:
                count, left = _number(form.get("quantity", "1")), products[name]["stock"] - basket.get(name, 0)
                if not 0 < count <= left:
                    return f"/product/{name}", f"Only {left} left." if count else "Enter a quantity of 1 or more."
                basket[name] = basket.get(name, 0) + count
                return "/basket", f"Added {count} x {name}."
            case ["remove", name] if name in basket:
                del basket[name]
                return "/basket", f"Removed {name}."
            case ["order"] if basket:
                if not form.get("address", "").strip():
                    return "/basket", "Enter an address."
                for name in list(basket):
                    products[name]["stock"] -= basket.pop(name)
                self.state["next_order"] += 1
                return "/", f"Order {self.state['next_order'] - 1} will be sent to {form['address']}."
        return "/", ""


class Todo(Generated):
    kind = "todo"
    description = "A to-do list. Tasks can be added, ticked, deleted and filtered."

    def initial(self, random: Random, things: list[tuple[str, str]]) -> dict[str, Any]:
        verbs = ("Order", "Check", "Return", "Label", "Photograph", "Price", "Pack", "Find")
        chosen = things[: random.randint(1, 4)]
        return {"tasks": {f"{random.choice(verbs)} the {name.lower()}": random.random() < 0.3 for name, _ in chosen}}

    def show(self, path: list[str], query: Fields) -> dict[str, Any] | None:
        wanted = {"": (False, True), "open": (False,), "done": (True,)}.get(path[0])
        return {"page": f"{path[0] or 'all'} tasks".capitalize(), "wanted": wanted} if wanted else None

    def change(self, path: list[str], form: Fields) -> tuple[str, str]:
        tasks, task = self.state["tasks"], form.get("task", "").strip()
        here = f"/{form.get('view', '').strip('/')}"
        match path:
            case ["add"] if not task or task in tasks:
                return here, "That task is already listed." if task else "Enter a task."
            case ["add"]:
                tasks[task] = False
            case ["tick"] if task in tasks:
                tasks[task] = not tasks[task]
            case ["delete"] if task in tasks:
                del tasks[task]
            case ["clear"]:
                self.state["tasks"] = {task: done for task, done in tasks.items() if not done}
                return here, f"Cleared: {sum(tasks.values())}."
        return here, ""


class Wiki(Generated):
    kind = "wiki"
    description = "A wiki. Articles can be searched, edited and created, and each counts its revisions."

    def initial(self, random: Random, things: list[tuple[str, str]]) -> dict[str, Any]:
        chosen, articles = things[: random.randint(3, 5)], {}
        for name, group in chosen:
            facts = (
                f"It is kept on shelf {random.randint(1, 40)}.",
                f"It was first listed in {random.randint(1990, 2024)}.",
                f"Deliveries come on {random.choice(DAYS)}.",
            )
            articles[name] = {
                "text": f"{name} is filed under {group}. {random.choice(facts)}",
                "see": random.sample([other for other, _ in things[:6] if other != name], 2),
                "revision": random.randint(1, 9),
            }
        return {"articles": articles}

    def show(self, path: list[str], query: Fields) -> dict[str, Any] | None:
        articles, words = self.state["articles"], query.get("q", "").strip()
        match path:
            case [""]:
                found = sorted(name for name in articles if words.lower() in f"{name} {articles[name]['text']}".lower())
                return {"page": "Results" if words else "Articles", "view": "list", "found": found, "words": words}
            case ["wiki" | "edit" as view, name]:
                return {"page": name if view == "wiki" else f"Editing {name}", "view": view, "name": name}
        return None

    def change(self, path: list[str], form: Fields) -> tuple[str, str]:
        match path:
            case ["edit", name] if text := form.get("text", "").strip():
                article = self.state["articles"].setdefault(name, {"text": "", "see": [], "revision": 0})
                if text == article["text"]:
                    return f"/wiki/{name}", "Nothing was changed."
                article.update(text=text, revision=article["revision"] + 1)
                return f"/wiki/{name}", "Saved."
            case ["edit", name]:
                return f"/edit/{name}", "An article cannot be empty."
        return "/", ""


class Form(Generated):
    kind = "form"
    description = "A form that books a class. It checks the email address and the places left, and lists bookings."

    def initial(self, random: Random, things: list[tuple[str, str]]) -> dict[str, Any]:
        days = sorted(random.sample(DAYS, random.randint(2, 3)), key=DAYS.index)
        places = {day: random.choice((0, 2, 4, 8, 15)) for day in days}
        return {"subject": things[0][0], "places": places, "bookings": [], "draft": {}}

    def show(self, path: list[str], query: Fields) -> dict[str, Any] | None:
        page = {"": f"{self.state['subject']} class", "bookings": "Bookings"}.get(path[0])
        return {"page": page} if page else None

    def change(self, path: list[str], form: Fields) -> tuple[str, str]:
        places, bookings = self.state["places"], self.state["bookings"]
        if path == ["cancel"] and 0 < _number(form.get("booking", "")) <= len(bookings):
            booking = bookings.pop(int(form["booking"]) - 1)
            places[booking["day"]] += booking["people"]
            return "/bookings", f"Cancelled the booking for {booking['day']}."
        email, day, people = form.get("email", ""), form.get("day", ""), _number(form.get("people", ""))
        self.state["draft"] = dict(form)
        if "@" not in email.strip("@"):
            return "/", "Enter a valid email address."
        if not 0 < people <= places.get(day, 0):
            return "/", f"Places left on {day}: {places.get(day, 0)}." if people else "Enter the number of people."
        places[day] -= people
        bookings.append({"email": email, "day": day, "people": people, "reminder": "reminder" in form})
        self.state["draft"] = {}
        return "/bookings", "Booked."


class Table(Generated):
    kind = "table"
    description = "A stock table in pages. It can be sorted by a column and filtered by group."

    def initial(self, random: Random, things: list[tuple[str, str]]) -> dict[str, Any]:
        chosen = things[: random.randint(6, 12)]
        rows = [{"item": name, "group": group, "count": random.randint(0, 250)} for name, group in chosen]
        return {"rows": rows, "page_size": random.randint(2, 4)}

    def show(self, path: list[str], query: Fields) -> dict[str, Any] | None:
        if path != [""]:
            return None
        rows = [row for row in self.state["rows"] if query.get("group", "All") in ("All", row["group"])]
        if query.get("sort") in ("item", "count"):
            rows.sort(key=lambda row: row[query["sort"]])
        size = self.state["page_size"]
        pages = [rows[start : start + size] for start in range(0, len(rows), size)] or [[]]
        number = min(_number(query.get("page", "")) or 1, len(pages))
        return {"page": "Stock", "shown": pages[number - 1], "number": number, "last": len(pages), "query": query}


KINDS = {site.kind: site for site in (Shop, Todo, Wiki, Form, Table)}


def generate(seed: int, kind: str | None = None) -> Generated:
    """Successive seeds take the kinds in turn."""
    if kind is not None and kind not in KINDS:
        raise InputError(f"there is no '{kind}' site.{near_miss(kind, KINDS)} The kinds are {', '.join(KINDS)}.")
    return KINDS[kind or list(KINDS)[seed % len(KINDS)]](seed)


def _number(text: str) -> int:
    return int(text) if text.isdecimal() and len(text) < 9 else 0
