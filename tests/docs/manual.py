"""The manual's pages, parsed."""

from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]


def name_of(page):
    return page.relative_to(ROOT).as_posix().removeprefix("docs/")


def tokens(page, *kinds):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    every = (token for block in blocks for token in (block, *(block.children or ())))
    return [token for token in every if token.type in kinds]
