"""Sits a rehearsal in the real window, with real keys and clicks from xdotool.

Run as a program, it is that rehearsal: it prints a line for each screen of words and each response
window, and saves the first frame of each screen if it is given a folder.

Usage: operating.py STUDY OPTIONS_AS_JSON [FOLDER]
"""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

RIG = "mains_hz = 50\n[screen]\nwidth_cm = 40\ndistance_cm = 60\nrefresh_hz = 60\n"
_TAG = "screen: "


def xdotool(environment, *words):
    subprocess.run(["xdotool", *map(str, words)], env=environment, check=True)


@contextmanager
def rehearsal(study, environment, pictures=None, *, python=(sys.executable,), **options):
    """Gives the process, and what it says of each response window. It leaves screens of words."""
    command = [*python, __file__, str(study.root), json.dumps(options)]
    command += [str(pictures)] if pictures else []

    def windows():
        for line in process.stdout:
            said = json.loads(line.removeprefix(_TAG)) if line.startswith(_TAG) else {}
            if "words" in said:
                xdotool(environment, "key", "x" if "seizure" in said["words"] else "space")
            elif said:
                yield said
            elif line.strip():
                print(line, end="", file=sys.stderr)

    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            yield process, windows()
        finally:
            process.kill()


def _rehearse(root, options, pictures=None):
    from yoked.lab.devices.window import Window
    from yoked.lab.session.presenter import Presenter
    from yoked.study.folder import Study
    from yoked.study.sessions.running import run

    say, begin, show, flip = Presenter.say, Presenter._begin, Presenter._run, Window.flip
    unsaved = []
    seen = {path.stem[3:] for path in Path(pictures).glob("[0-9]*.png")} if pictures else set()

    def tell(**what):
        print(f"\n{_TAG}{json.dumps(what)}", flush=True)

    def picture(name):
        name = re.sub(r"[^a-z]+", "-", name)
        if pictures and name not in seen:
            seen.add(name)
            unsaved.append(Path(pictures) / f"{len(seen):02}-{name}.png")

    def said(presenter, text):
        presenter._end_stream()
        presenter._frames.rest()
        picture(text[:16].lower())
        say(presenter, text)
        tell(words=text)

    def shown(presenter, prepared, answers=None, **more):
        event = prepared.event
        if event.opens_response or not (event.ends_on_response and answers and answers.is_given):
            picture(event.name)
        show(presenter, prepared, answers, **more)

    def begun(presenter, prepared, answers, now, **more):
        begin(presenter, prepared, answers, now, **more)
        if prepared.event.opens_response:
            canvas = presenter.stage.canvas
            trial = json.loads(json.dumps(answers.trial, default=str))
            tell(name=answers.current, trial=trial, distance_px=canvas.distance_px, pid=os.getpid())

    def flipped(window):
        if unsaved:
            window.psychopy.getMovieFrame(buffer="back").save(unsaved.pop(), compress_level=1)
            window.psychopy.movieFrames.clear()
        flip(window)

    Presenter.say, Presenter._begin, Presenter._run, Window.flip = said, begun, shown, flipped
    sys.exit(run(Study.open(root), rehearsal=True, **json.loads(options)).stopped_by)


if __name__ == "__main__":
    _rehearse(*sys.argv[1:])
