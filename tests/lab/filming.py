"""Runs a rehearsal in the real window, and saves every frame that is not blank as it is flipped.

Usage: filming.py STUDY OBSERVER OUT.npz
"""

import sys

import numpy as np

if __name__ == "__main__":
    from yoked.lab.devices.window import Window
    from yoked.study.folder import Study
    from yoked.study.sessions.running import run

    frames, flip, draw, is_blank = [], Window.flip, Window.draw, True

    def noted_draw(window, drawing):
        global is_blank
        is_blank = not drawing
        draw(window, drawing)

    def filmed_flip(window):
        if not is_blank:
            frames.append(np.asarray(window.psychopy.getMovieFrame(buffer="back")))
            window.psychopy.movieFrames.clear()
        flip(window)

    Window.draw, Window.flip = noted_draw, filmed_flip
    outcome = run(Study.open(sys.argv[1]), autopilot=sys.argv[2], n_trials=1)
    np.savez(sys.argv[3], frames=frames)
    sys.exit(outcome.stopped_by)
