"""Paragraphs as a Markdown document."""

import re


def as_markdown(title: str, paragraphs: dict[str, str]) -> str:
    """Set paragraphs under their headings, with any markup in them left as text."""
    parts = (f"## {heading}\n\n{_escaped(text)}\n" for heading, text in paragraphs.items() if text)
    return "\n".join([f"# {_escaped(title)}\n", *parts])


def _escaped(text: str) -> str:
    """An underscore inside a word is no markup, so the names of settings stay as they are."""
    return re.sub(r"([\\`*<>\[\]&~$]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", " ".join(text.split()))
