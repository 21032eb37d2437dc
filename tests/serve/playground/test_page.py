"""The playground in real Chromium, with a scripted model."""

import asyncio
import os
import shutil
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect, sync_playwright
from support import simulate

import dreamenv
from dreamenv.core.errors import SimulatorError
from dreamenv.core.protocols import Reply
from dreamenv.core.trajectory import Usage
from dreamenv.core.wire import CLOSE, OPEN
from dreamenv.record.web import PROGRAMS
from dreamenv.serve.app import make_app
from dreamenv.serve.playground.routes import KEY_HEADER
from dreamenv.serve.registry import Hosted, Registry
from dreamenv.serve.server import address, http_server, listen

CHROMIUM = next(filter(None, map(shutil.which, PROGRAMS)), None)
MARKUP = "<img src=x.png onerror=alert(1)><script>alert(1)</script>&amp;"
PROMPT = "root@host:/srv/backup#"
PATIENCE = 120_000


class Model(dreamenv.ScriptedModel):
    """Says what is put in `lines`. With a `draft`, it writes that and waits for `go`."""

    def __init__(self):
        self.lines, self.draft, self.go, self.cancelled = [], None, threading.Event(), threading.Event()
        super().__init__(lambda messages: self.lines.pop(0))

    async def complete(self, request):
        if self.draft:
            request.on_text(*self.draft)
            try:
                await asyncio.to_thread(self.go.wait)
            except asyncio.CancelledError:
                self.cancelled.set()
                raise
        return await super().complete(request)


@pytest.fixture(scope="module")
def browser():
    if not (CHROMIUM or os.environ.get("CI")):
        pytest.skip("needs Chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[rules])


@contextmanager
def served(*names, token=None, **fields):
    model, saved = Model(), []
    worlds = {name: Hosted(simulate(model, **fields) if fields else dreamenv.load(name, model)) for name in names}
    app = make_app(registry := Registry(worlds, save=saved.append), token)
    server, playground = http_server(app, registry.limits), app.state.playground
    with listen("127.0.0.1", 0) as listener:
        url = address(listener)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        try:
            yield SimpleNamespace(model=model, agents=registry, playground=playground, url=url, worlds=worlds)
        finally:
            model.go.set()
            server.should_exit = True
            thread.join()
    assert not saved


@pytest.fixture
def playing(browser):
    @contextmanager
    def play(*names, refusals=(), opens=True, **options):
        """`refusals` are the statuses that the test provokes, which Chromium logs."""
        with served(*names, **options) as site, browser.new_context() as context:
            page, errors, requests = context.new_page(), [], []
            page.set_default_timeout(PATIENCE)
            page.on("console", lambda message: errors.append(message.text) if message.type == "error" else None)
            page.on("pageerror", lambda error: errors.append(str(error)))
            page.on("request", lambda request: requests.append(request.url))
            if opens:
                page.goto(site.playground.link(site.url))
                settle(page)
            yield page, site
            assert [error for error in errors if not any(f"status of {code}" in error for code in refusals)] == []
            assert all(url.removeprefix("blob:").startswith(site.url) and ".png" not in url for url in requests)
            assert page.locator("body :is(img, script)").count() == 0

    return play


def settle(page):
    page.locator("body[aria-busy=false]").wait_for()


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()
    settle(page)


def enter(page, label, text, waits=True):
    (field := page.get_by_label(label, exact=True)).fill(text)
    field.press("Enter")
    if waits:
        settle(page)


def choose(page, selector, **option):
    page.locator(selector).select_option(**option)
    settle(page)


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def screen(command, output):
    return f"{PROMPT} {command}\n{output}\n{PROMPT}"


def test_a_step_streams_and_can_be_cancelled_or_fail(playing):
    with playing("terminal") as (page, site):
        site.model.draft = f"{OPEN}\nso far {MARKUP}", f"thinking {MARKUP}"
        enter(page, "Action", "uptime", waits=False)
        expect(page.locator(".thinking")).to_have_text(f"thinking {MARKUP}")
        assert texts(page, ".draft") == [f"so far {MARKUP}"]
        page.keyboard.press("Escape")
        settle(page)
        assert site.model.cancelled.wait(120) and not texts(page, ".step")
        assert page.get_by_label("Action", exact=True).input_value() == "uptime"

        site.model.go.set()
        site.model.lines = [SimulatorError(f"The endpoint is down. {MARKUP}")]
        enter(page, "Action", "uptime")
        assert "The simulator failed" in (notice := texts(page, "#notice")[0]) and f"down. {MARKUP}" in notice
        assert not texts(page, ".step")

        usage = Usage(prompt_tokens=90, cached_tokens=64, output_tokens=7)
        site.model.lines = [Reply(f"{OPEN}\n{screen('uptime', MARKUP + chr(27))}\n{CLOSE}", "Because.", usage=usage)]
        enter(page, "Action", "uptime")
        assert texts(page, ".observation") == [f"{PROMPT} uptime\n{MARKUP}\\x1b"]
        assert texts(page, ".step .chip") == ["model", "generated"] and texts(page, ".reasoning pre") == ["Because."]
        assert texts(page, ".cost")[0].endswith("s · 7 tokens · 64 of 90 cached")
        assert texts(page, ".line .prompt") == [PROMPT] and texts(page, "#notice") == [""]
        page.keyboard.press("ArrowUp")
        assert page.get_by_label("Action", exact=True).input_value() == "uptime"


def test_faults_instructions_branches_and_saving(playing):
    with playing("terminal") as (page, site):
        site.model.lines = [screen("cat backup.conf", "DAYS=14"), screen("ls", "one file"), screen("ls", "two file")]
        enter(page, "Seed", "12345678901234567890")
        press(page, "cat backup.conf")
        press(page, "Fork")
        press(page, "error", "switch")
        enter(page, "Action", "ls")
        assert texts(page, ".step .source") == ["model", "fault"]
        press(page, "Undo")
        press(page, "Remove error")
        page.get_by_label("From now on").fill("Be terse.")
        page.get_by_label("Next step only").fill("List one file.")
        enter(page, "Action", "ls")
        assert all(words in str(site.model.calls[-1]) for words in ("Be terse.", "List one file."))
        assert page.get_by_label("Next step only").input_value() == "" and texts(page, ".instructed") == ["instructed"]

        page.reload()
        settle(page)
        press(page, "Branch A")
        enter(page, "Action", "ls")
        choose(page, "#compare", label="Compare with B")
        assert (texts(page, "del"), texts(page, "ins")) == (["two"], ["one"])
        assert texts(page, ".verdict") == ["1 of 2 steps differ"]
        with page.expect_download() as download:
            press(page, "Save")
        assert download.value.suggested_filename == "terminal-A.jsonl"
        resumed = site.worlds["terminal"].simulator.async_resume(download.value.path())
        assert (resumed.seed, resumed.steps, resumed.screen) == (12345678901234567890, 2, screen("ls", "two file"))

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        press(page, "Close B")
        press(page, "Fork after step 1")
        assert texts(page, ".step .source") == ["model"]
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        light = page.evaluate("getComputedStyle(document.body).backgroundColor")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_tool_forms_tasks_and_search_results(playing):
    with playing("mcp", "swe", "search", refusals=[400]) as (page, site):
        choose(page, "#task", value="close-ticket")
        press(page, "lost_reply", "switch")
        choose(page, ".tool select", value="close_ticket")
        enter(page, "id", "T-2")
        assert texts(page, ".step .chip") == ["fault", "derived", "lost_reply, applied"]
        assert "closed" in texts(page, ".truth pre")[0]
        choose(page, "#target", value="close_ticket")
        press(page, "paginate", "switch")
        assert "does not fit 'close_ticket'" in texts(page, "#notice")[0]
        for answer, verdict in [("T-1", "Not passed"), ("T-2", "Passed")]:
            page.get_by_label("Answer").fill(answer)
            press(page, "Score")
            assert texts(page, "#score")[0].startswith(verdict)
        press(page, 'get_ticket {"id": "T-2"}')
        assert '\n  "status": "closed"' in texts(page, ".json")[0]

        choose(page, "#world", value="swe")
        choose(page, ".tool select", value="read_file")
        page.get_by_label("limit").fill("1")
        enter(page, "file_path", "README.md")
        enter(page, "limit", "many")
        assert texts(page, ".observation")[0].strip() == "# tally" and texts(page, ".source") == ["known", "contract"]

        enter(page, "limit", "12345678901234567891")
        assert "12345678901234567891" in texts(page, ".action code")[-1]

        choose(page, "#world", value="search")
        site.model.lines = [f"[1] javascript:alert(1)\nTitle: Lit\nSnippet: {MARKUP}\nDate: N/A", f"# Head\n\n{MARKUP}"]
        enter(page, "query", "light")
        press(page, "Lit")
        assert texts(page, ".result p") == texts(page, ".page p") == [MARKUP] and not texts(page, "#stage a")
        assert texts(page, ".action code")[1] == 'web_extractor {"url": "javascript:alert(1)"}'


def test_wireframes_make_each_worlds_actions(playing):
    with playing("web", "os", "android") as (page, site):
        web, desktop, phone = (hosted.simulator.world.screen.rstrip() for hosted in site.worlds.values())
        site.model.lines = [web, web.replace("This week", MARKUP), desktop, desktop, phone.replace('"Off"', '"On"')]
        press(page, "Add Sencha to basket")
        enter(page, "Search teas", "green")
        assert texts(page, ".action code") == site.worlds["web"].simulator.world.suggestions
        assert texts(page, ".is-heading") == [MARKUP]
        press(page, "Raw text")
        assert page.locator(".raw-screen").inner_text() == web.replace("This week", MARKUP)
        press(page, "Raw text")

        choose(page, "#world", value="os")
        enter(page, "document", ", compass")
        page.locator(".frame").get_by_role("button", name="Save").click()
        settle(page)
        assert texts(page, ".action code") == ['pyautogui.write(", compass")', "pyautogui.click(852, 123)"]

        choose(page, "#world", value="android")
        press(page, "dialog", "switch")
        press(page, "Timer")
        press(page, "OK")
        press(page, "Remove dialog")
        press(page, "Fork")
        press(page, "06:30 alarm", "switch")
        assert texts(page, ".action code")[-1] == '{"action_type": "click", "index": 2}'
        choose(page, "#compare", index=1)
        assert texts(page, ".differs") == ["Off", "On"]


def test_the_token_the_key_and_expiry(playing):
    token = "a-token-for-these-tests"
    with playing("terminal", token=token, opens=False, refusals=[401, 403, 404]) as (page, site):
        page.goto(link := site.playground.link(site.url))
        enter(page, "This server's token", "a mistake", waits=False)
        enter(page, "That was not the token. Try again", token)
        assert page.locator("#app").is_visible()
        page.goto(f"{site.url}/#key=from-an-earlier-start")
        page.wait_for_url(f"{site.url}/")
        settle(page)
        assert page.locator("#locked").is_visible()
        page.goto(link)
        expect(page.locator("#app")).to_be_visible()
        assert site.playground.key not in page.evaluate("location.href")

        id = page.get_by_label("Branch A").get_attribute("name")
        site.playground.registry.get(id).used -= 10**6
        site.playground.registry.expire()
        enter(page, "Action", "ls")
        assert "expired" in texts(page, "#notice")[0] and not texts(page, ".step")


def test_agents_and_the_playground_are_kept_apart():
    check = {"name": "unseen-name", "answer": {"equals": "unseen-check"}}
    task = {"name": "t", "instruction": "Do.", "checks": [check], "solution": {"answer": "unseen-solution"}}
    with (
        served("w", tasks=[task]) as site,
        httpx2.Client(base_url=site.url, trust_env=False, timeout=None) as http,
    ):
        theirs = site.agents.open("w").id
        for route in site.playground.routes()[2:]:
            path, method = route.path.format(id=theirs, other=theirs), min(route.methods)
            assert http.request(method, path).status_code == 403
            if theirs in path:
                status = http.request(method, path, headers={KEY_HEADER: site.playground.key}).status_code
                assert status == (200 if method == "DELETE" else 404)
        assert site.agents.get(theirs) and site.playground.key not in http.get("/").text

        http.headers[KEY_HEADER] = site.playground.key
        opened = http.post("/playground/episodes", json={"world": "w", "task": "t"})
        own = f"/playground/episodes/{opened.json()['id']}"
        told = [opened, http.get("/playground/worlds"), http.post(f"{own}/score"), http.get(f"{own}/trajectory")]
        assert all(answer.status_code == 200 and "unseen" not in answer.text for answer in told)
        assert len(site.agents) == len(site.playground.registry) == 1
