"""Real Chromium, on sites served by the test."""

import asyncio
import os
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support import call

from dreamenv import check_environment
from dreamenv.core.errors import InputError
from dreamenv.core.trajectory import read_trajectories
from dreamenv.record.sites.generated import generate
from dreamenv.record.sites.server import Folder
from dreamenv.record.web import PROGRAMS, WebEnvironment

needs_chromium = pytest.mark.skipif(
    not (any(map(shutil.which, PROGRAMS)) or os.environ.get("CI")), reason="needs Chromium on PATH"
)


def ref(screen, name):
    return re.search(rf'"{re.escape(name)}".*?\[ref=(\w+)\]', screen)[1]


def browse(browser, visit):
    async def step(action):
        return (await browser.step(action)).text

    async def run():
        try:
            await visit(await browser.reset(), step)
        finally:
            await browser.close()

    asyncio.run(run())


@contextmanager
def server(page, redirect=""):
    """Its address, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(302 if self.path == "/away" else 200)
            self.send_header("Location", redirect)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(page.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{running.server_port}", asked
        finally:
            running.shutdown()


@needs_chromium
def test_conforms():
    add = call("browser_type", element="New task", ref="e9", text="sweep", submit=True)
    asyncio.run(check_environment(WebEnvironment(generate(0, "todo")), "web", [add, "browser_navigate_back()"]))


@needs_chromium
def test_a_folder_is_browsed_and_a_miss_changes_nothing(tmp_path):
    (tmp_path / "index.html").write_text(
        "<title>Home</title><a href=next.html>Next: [ref=f9e9]</a><input aria-label=Name>"
        "<select aria-label=Size><option>S<option>M</select>"
        "<button onclick=\"fetch('next.html').then(() => this.textContent = 'Fetched')\">Fetch</button>"
    )
    (tmp_path / "next.html").write_text("<h1>Second</h1><iframe src='/' title=Inner></iframe>")

    async def visit(first, step):
        assert first.startswith("### Page\n- Page URL: http://site.example/\n- Page Title: Home\n### Snapshot\n```yaml")
        outside = f"browser_navigate({(tmp_path / 'next.html').as_uri()!r})"
        for miss in ('browser_click(element="Gone", ref="e99")', "browser_navigate_back()", outside):
            assert await step(miss) == first
        for mistake in ("browser_evaluate('1')", "browser_click('Next')", "go_back(); go_back()"):
            with pytest.raises(InputError):
                await step(mistake)
        second = await step(f"click({ref(first, 'Next: [ref=f9e9]')!r})")
        assert 'heading "Second"' in second
        assert '"Fetched"' in await step(f"click({ref(second, 'Fetch')!r})")
        assert await step("browser_navigate_back()") == first
        assert ": <b>hi" in await step(call("browser_type", ref=ref(first, "Name"), text="<b>hi"))
        assert '"M" [selected]' in await step(call("browser_select_option", ref=ref(first, "Size"), values=["M"]))

    browse(WebEnvironment(Folder(tmp_path)), visit)


@needs_chromium
def test_only_the_site_and_allowed_origins_are_reached():
    with server("<h1>Other</h1>") as (other, asked_other), server("<h1>Friend</h1>") as (friend, _):
        page = f"<img src={other}/image><script>new WebSocket('ws{other[4:]}/socket')</script><a href={other}>Out</a>"
        with server(page, redirect=f"{other}/redirected") as (site, _):

            async def visit(first, step):
                assert f"Page URL: {site}/\n" in await step(f"click({ref(first, 'Out')!r})")
                assert f"Page URL: {site}/\n" in await step(f"browser_navigate({other!r})")
                assert '"Other"' not in await step("browser_navigate('/away')")
                assert '"Friend"' in await step(f"browser_navigate({friend!r})")

            browse(WebEnvironment(site, allow=[friend]), visit)
    assert asked_other == []


@needs_chromium
def test_the_command_records_the_same_episode_from_the_same_seed(cli):
    for name in ("a.jsonl", "b.jsonl"):
        assert cli("record", "web", "--max-steps", 5, "-o", name).code == 0
    assert Path("a.jsonl").read_text() == Path("b.jsonl").read_text()
    [run] = read_trajectories(Path("a.jsonl"))
    assert f"http://{run.meta['source']}/\n" in run.screen
    assert all(name in run.screen for name in run.meta["start"]["state"]["products"])
    assert len({turn.observation.text for turn in run.turns}) > 2


def test_the_explorer_is_not_let_loose_on_a_live_site(cli):
    with server("") as (site, asked):
        result = cli("record", "web", "--url", site, "-o", "out.jsonl")
    assert result.code != 0 and "--explore" in result.err and asked == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--site", "shopp"], "Did you mean 'shop'"),
        (["--dir", "."], "index.html"),
        (["--dir", ".", "--site", "shop"], "Choose one"),
        (["--allow-origin", "ftp"], "not a web address"),
        (["--browser", "no-such-browser"], "no-such-browser was not found"),
    ],
)
def test_bad_options_are_explained(cli, options, message):
    result = cli("record", "web", *options, "-o", "out.jsonl")
    assert result.code != 0 and message in result.err
