"""Gives files and counts that are past each limit, with memory capped. `test_limits` runs it."""

import json
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import typer

import yoked as yk
from yoked.cli import app
from yoked.support.readers.arrays import read_array
from yoked.support.settings import read_toml

HEADROOM_MB = 700
HEADER = "participant,trial,tone_1_hz,tone_2_hz,tone_3_hz,choice,note\n"
ROW = "p,1,90,90,90,low,x\n"
SHEET = "xl/worksheets/sheet1.xml"


def text(content):
    return lambda path: path.write_text(content())


def sparse(n_bytes):
    def write(path):
        with path.open("wb") as file:
            file.truncate(n_bytes)

    return write


def packed(member, n_mb):
    def write(path):
        with (
            zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
            archive.open(member, "w") as file,
        ):
            file.writelines(bytes(10**6) for _ in range(n_mb))

    return write


def far_cell(place):
    def write(path):
        book = openpyxl.Workbook()
        book.active.append(HEADER.strip().split(","))
        book.active["XFD1048576" if place == "corner" else "A2"] = 1
        book.save(plain := path.with_name("plain.xlsx"))
        with zipfile.ZipFile(plain) as old, zipfile.ZipFile(path, "w") as new:
            for name in old.namelist():
                new.writestr(name, old.read(name).replace(b'<row r="2"', b'<row r="999999999999"'))

    return write


def false_shape(path):
    with path.open("wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
        np.lib.format.write_array_header_1_0(file, header)


def trials(n, row):
    return HEADER + "".join(row.format(n=n) for n in range(n))


FILES = {
    "bytes.csv": sparse(251 * 10**6),
    "lines.csv": text(lambda: HEADER + "\r" * 5_000_001),
    "columns.csv": text(lambda: ("1," * 3000 + "\n") * 5000),
    "cells.csv": text(lambda: (HEADER + "," * 1999 + "\n") * 26_000),
    "ragged.csv": text(lambda: HEADER + ROW * 30_000 + "1," * 1999),
    "cell.csv": text(lambda: HEADER + ROW + ROW.replace("x", "x" * 200_000)),
    "address.csv": text(lambda: HEADER + ROW.replace("90", "http://" + "a." * 9000, 1)),
    "digits.csv": text(lambda: HEADER + ROW.replace("90", "9" * 100_000 + "x", 1)),
    "kept.csv": text(lambda: trials(3000, "p,{n},90,90,90,low,x\n")[:-1] + "x" * 100_000 + "\n"),
    "sessions.csv": text(lambda: trials(100_001, "p{n},1,90,90,90,low,x\n")),
    "packed.xlsx": packed(SHEET, 251),
    "corner.xlsx": far_cell("corner"),
    "row.xlsx": far_cell("row"),
    "packed.npz": packed("a.npy", 401),
    "shape.npy": false_shape,
    "bytes.toml": sparse(2 * 10**6),
    "key.toml": text(lambda: "a" + ".a" * 400_000 + " = 1"),
    "lists.toml": text(lambda: "a = " + "[" * 400_000),
}


COMMANDS = [
    f"{command} 1000000000"
    for command in (
        "simulate --model signal --participants",
        "recover --participants",
        "recover --trials",
        "power --participants",
        "power --trials",
        "power --virtual",
        "power --eeg --participants",
        "fit --jobs",
    )
]


def attempt(name, function, *arguments, **options):
    start, message = time.process_time(), "accepted"
    try:
        function(*arguments, **options)
    except (yk.YokedError, typer.BadParameter) as error:
        message = str(error)
    print(json.dumps([name, message, round(time.process_time() - start, 2)]), flush=True)


def main(folder):
    import resource  # Windows has none, and pytest imports every file

    pd.options.mode.string_storage = "python"  # as in the base install
    study = yk.init(folder / "study", task="tones")
    readers = {".toml": read_toml, ".npy": read_array, ".npz": read_array}

    def import_table(path):
        yk.import_files(study, path, keep="note")

    (folder / "small.csv").write_text(HEADER + ROW.replace("p", "first"))
    import_table(folder / "small.csv")
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (cap := in_use + HEADROOM_MB * 10**6, cap))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    for name, write in FILES.items():
        write(path := folder / name)
        attempt(name, readers.get(path.suffix, import_table), path)
        path.unlink()
    for command in COMMANDS:
        words = [*command.split(), "--study", str(study.root)]
        attempt(command.rpartition(" ")[0], app, words, standalone_mode=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
