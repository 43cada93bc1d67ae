"""Files that people often take for tables, and how to get a table out of each."""

import re
from collections.abc import Collection
from pathlib import Path

from yoked.support.errors import YokedError

_PSYCHOPY = "Give the .csv file that PsychoPy saved for this session, which has a row a trial."
_E_PRIME = (
    "Open the session's .edat2 or .edat3 file in E-DataAid, choose File > Export, and export it "
    "as text for SPSS and StatView."
)
_SPREADSHEET = "Open it, and save it as .xlsx with no password, or as .csv."
_FROM_R = 'In R, load it and run write.csv(trials, "trials.csv").'
_FROM_PYTHON = 'In Python, load it into pandas and run trials.to_csv("trials.csv").'
_BY_SUFFIX = {
    ".psydat": ("PsychoPy's own record, a Python pickle", _PSYCHOPY),
    ".psyexp .osexp .es2 .es3": ("an experiment", "Give the data files that it saved."),
    ".edat .edat2 .edat3 .emrg .emrg2 .emrg3": ("E-Prime's own data file", _E_PRIME),
    ".ods .fods .numbers .xlsb": ("a kind of workbook", _SPREADSHEET),
    ".sav .zsav": ("an SPSS file", "In SPSS, choose File > Export > CSV Data."),
    ".dta": ("a Stata file", "In Stata, run export delimited trials.csv."),
    ".sas7bdat": ("a SAS file", "In SAS, save it as CSV with PROC EXPORT."),
    ".jasp .omv": ("a JASP or jamovi file", "Open it, and export its data as .csv."),
    ".rds .rda .rdata": ("an R file", _FROM_R),
    ".pkl .pickle": ("a Python pickle", _FROM_PYTHON),
    ".parquet .feather .h5 .hdf5 .npy .npz": ("a binary file of arrays", _FROM_PYTHON),
    ".zip .gz .tgz .bz2 .xz .7z .rar .jrzip": ("an archive", "Unpack it, and give what it holds."),
    ".pdf .doc .docx .odt .rtf": ("a document", "Give the data file that it was made from."),
}
# Names do not tell these: E-Prime's text export is often called .xls, and its log .txt.
_BY_START = {
    rb"\xd0\xcf\x11\xe0": ("an old Excel workbook, or one with a password", _SPREADSHEET),
    rb"MATLAB 7\.3 MAT": (
        "in MATLAB's format 7.3",
        "In MATLAB, load it and save it again with save('trials.mat', '-v7').",
    ),
    rb"# Created by Octave": (
        "in Octave's own format",
        "In Octave, load it and save it again with save('-v7', 'trials.mat').",
    ),
    rb"\*\*\* Header Start \*\*\*": ("E-Prime's own text log", _E_PRIME),
    rb"\d+\.\d+ \t(EXP|DATA|INFO|WARNING|DEBUG|ERROR) \t": ("PsychoPy's log", _PSYCHOPY),
    rb"(?i:\s*<(!doctype|html|\?xml|table)\b)": (
        "a web page or XML",
        "Download the data itself or, if a spreadsheet opens this file, save it as .csv.",
    ),
    rb"version https://git-lfs": ("a pointer of Git LFS", "Fetch the data with git lfs pull."),
}


def refuse_unreadable(path: Path) -> None:
    """Refuse a file that is missing, or whose name or first bytes show a kind that is not read."""
    if not path.is_file():
        raise YokedError(f"There is no file {path}.")
    with path.open("rb") as file:
        # Without these bytes, the start of UTF-16 text reads as ASCII.
        start = file.read(200).replace(b"\0", b"").lstrip(b"\xff\xfe\xef\xbb\xbf")
    kinds = [kind for names, kind in _BY_SUFFIX.items() if path.suffix.lower() in names.split()]
    kinds += [kind for pattern, kind in _BY_START.items() if re.match(pattern, start)]
    if kinds:
        name, remedy = kinds[0]
        raise YokedError(f"{path} is {name}, which yoked does not read. {remedy}")


def refuse_summary(path: Path, header: Collection[str]) -> None:
    """Refuse PsychoPy's summaries, whose rows are conditions or a staircase's reversals."""
    is_of_loop = "n" in header and "order" in header and any(n.endswith("_raw") for n in header)
    if is_of_loop or "Reversal Intensities" in header:
        raise YokedError(f"{path} is PsychoPy's summary of a loop, not its trials. {_PSYCHOPY}")
