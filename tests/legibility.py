"""What a reader would object to in a figure or a page, found without a browser."""

import re
import warnings
from html.parser import HTMLParser
from itertools import combinations

import pytest
from matplotlib.text import Text

from yoked.report.rendering import render

SLACK_PIXELS = 1.5


@pytest.fixture
def legible_figures(monkeypatch):
    """Fail if a page gets a figure with a fault. To save time, only the PNG is drawn."""

    def checked(job):
        figure, formats = job
        files = render((figure, ["png"]))
        with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
            assert figure_faults(figure) == []
        return dict.fromkeys(formats, files["png"][:0]) | files

    monkeypatch.setattr("yoked.report.page.render", checked)


def figure_faults(figure):
    """List the texts that leave a figure that has been drawn, and those that overlap."""
    frame = figure.bbox.padded(SLACK_PIXELS)
    texts = [(text.get_text(), text.get_window_extent()) for text in _drawn_texts(figure)]
    faults = [
        f"{words!r} is cut off"
        for words, at in texts
        if not (frame.contains(*at.min) and frame.contains(*at.max))
    ]
    return faults + [
        f"{a!r} overlaps {b!r}"
        for (a, here), (b, there) in combinations(texts, 2)
        if here.padded(-SLACK_PIXELS).overlaps(there.padded(-SLACK_PIXELS))
    ]


def _drawn_texts(figure):
    undrawn = set()
    for axes in figure.findobj(lambda artist: hasattr(artist, "xaxis")):
        if not (axes.get_visible() and axes.axison):
            undrawn |= {*axes.xaxis.findobj(Text), *axes.yaxis.findobj(Text)}
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            for tick in (*axis.get_major_ticks(), *axis.get_minor_ticks()):
                if not low <= tick.get_loc() <= high:
                    undrawn |= {tick.label1, tick.label2}
    every = dict.fromkeys(figure.findobj(Text))
    return [
        text for text in every if text.get_visible() and text.get_text() and text not in undrawn
    ]


class Page(HTMLParser):
    """A page's elements, as (tag, attributes), and its text."""

    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def faults(self):
        """List whatever is fetched, runs, leads nowhere, lacks its words or shows a raw NaN."""
        targets = {f"#{attributes['id']}" for _, attributes in self.elements if "id" in attributes}
        faults = re.findall(r"url\(|@import|(?<![\w-])(?:nan|inf|<NA>)(?![\w-])", self.text)
        for tag, attributes in self.elements:
            address = attributes.get("src") or attributes.get("href") or "data:"
            if not (address.startswith("data:") or address in targets):
                faults.append(f"{tag} refers to {address}")
            if tag == "script" or any(name.startswith("on") for name in attributes):
                faults.append(f"{tag} runs code")
            if tag == "img" and len(attributes.get("alt") or "") < 20:
                faults.append("an image has no alternative text")
        return faults
