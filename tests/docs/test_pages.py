"""The manual's links, and what its prose and reference pages say of the code."""

import re
from urllib.parse import urlsplit

import pytest
import typer.main

from docs import write_reference
from tests.docs.manual import PAGES, ROOT, name_of, tokens
from yoked.cli import app

every_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def links(page):
    found = tokens(page, "link_open", "image")
    addresses = [urlsplit(each.attrGet("href") or each.attrGet("src")) for each in found]
    return [
        ((page.parent / address.path).resolve() if address.path else page, address.fragment)
        for address in addresses
        if not address.scheme
    ]


def anchors(page):
    """As GitHub makes them."""
    found = tokens(page, "heading_open", "inline")
    titles = [found[i + 1].content for i, each in enumerate(found) if each.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@every_page
def test_links_resolve(page):
    broken = [
        f"{target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_every_page_is_within_two_links_of_the_readme():
    listed = {target for target, _ in links(ROOT / "README.md") if target.suffix == ".md"}
    further = {target for page in listed for target, _ in links(page)}
    assert set(PAGES[1:]) <= listed | further


@every_page
def test_commands_in_the_prose_exist_with_their_options(page):
    commands = typer.main.get_command(app).commands
    for token in tokens(page, "code_inline"):
        if named := re.match(r"yoked ([a-z][\w-]*)", token.content):
            known = {name for each in commands[named[1]].params for name in each.opts}
            assert set(re.findall(r"--[\w-]+", token.content)) <= {*known, "--help"}, token.content


def test_the_reference_pages_are_up_to_date():
    for name, text in write_reference.pages().items():
        assert (write_reference.FOLDER / name).read_text("utf-8") == text, "Run: run.py docs"
