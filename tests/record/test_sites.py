import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamenv.record.sites.generated import KINDS, generate
from dreamenv.record.sites.server import NOT_FOUND, Folder

SEEDS = st.integers(0, 1000)
TEXT = st.sampled_from(["", "0", "2", "-1", "²", "a@b", "Monday", "item", "<script>"])
FIELDS = st.dictionaries(st.sampled_from(["q", "task", "text", "email", "day", "people", "page", "sort"]), TEXT)
PATHS = st.sampled_from(["/", "/add", "/tick", "/clear", "/book", "/cancel", "/basket", "/edit/<script>", "/done"])


def test_seeds_give_many_sites_of_every_kind():
    sites = [generate(seed) for seed in range(100)]
    assert {site.kind for site in sites} == set(KINDS)
    assert len({site.host for site in sites}) > 40
    assert len({str(site.state) for site in sites}) > 95


@given(SEEDS, st.lists(st.tuples(PATHS, FIELDS, st.booleans()), max_size=6))
def test_typed_text_stays_text_and_reset_forgets_it(seed, requests):
    site = generate(seed)
    start = copy.deepcopy(site.state)
    for path, fields, posts in requests:
        response = site.respond(path, fields, fields if posts else None)
        if response.location:
            response = site.respond(response.location, {}, None)
            assert response.status == 200
        assert b"<script>" not in response.body
    site.reset()
    assert site.state == start


@given(SEEDS, st.lists(st.integers(-1, 9), max_size=4))
def test_a_shop_sells_no_more_than_it_has(seed, quantities):
    shop = generate(seed, "shop")
    name, product = next(iter(shop.state["products"].items()))
    stock = product["stock"]
    for quantity in quantities:
        shop.respond(f"/add/{name}", {}, {"quantity": str(quantity)})
    bought = shop.state["basket"].get(name, 0)
    shop.respond("/order", {}, {"address": "1 Mill Road"})
    assert product["stock"] == stock - bought >= 0
    assert shop.state["basket"] == {}


@pytest.mark.parametrize("path", ["/../private.txt", "/link.txt", "/.env", "/\0", "/absent"])
def test_a_folder_serves_nothing_hidden_or_outside(tmp_path, path):
    root = tmp_path / "site"
    root.mkdir()
    for file in (root / "index.html", root / ".env", tmp_path / "private.txt"):
        file.write_text(file.name)
    (root / "link.txt").symlink_to(tmp_path / "private.txt")
    assert Folder(root).respond("/", {}, None).body == b"index.html"
    assert Folder(root).respond(path, {}, None) == NOT_FOUND
