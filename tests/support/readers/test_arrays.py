import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from yoked import YokedError
from yoked.support.readers.arrays import read_array

VALUES = np.random.default_rng(0).normal(size=(5, 5)).round(4)
NAMES = ("V1", "V2", "area 3", "MT", "ü")
LABELLED = pd.DataFrame(VALUES, NAMES, NAMES)

WRITERS = {
    "plain.csv": lambda path: np.savetxt(path, VALUES, delimiter=","),
    "spaces.txt": lambda path: np.savetxt(path, VALUES, header="made by numpy"),
    "aligned.txt": lambda path: np.savetxt(path, VALUES, fmt="%10.4f"),
    "numbered.csv": lambda path: pd.DataFrame(VALUES).to_csv(path),
    "numbered-columns.csv": lambda path: pd.DataFrame(VALUES).to_csv(path, index=False),
    "clock.csv": lambda path: LABELLED.set_axis(0.02 * np.arange(5)).to_csv(path, index_label="t"),
    "labelled.csv": lambda path: LABELLED.to_csv(path),
    "from-r.tsv": lambda path: LABELLED.to_csv(path, sep="\t", index_label=False),
    "german.csv": lambda path: LABELLED.to_csv(path, sep=";", decimal=",", encoding="cp1252"),
    "utf16.tsv": lambda path: LABELLED.to_csv(path, sep="\t", encoding="utf-16"),
    "title.csv": lambda path: path.write_text("Mean of 53 mice\n\n" + LABELLED.to_csv(), "utf-8"),
    "offset.xlsx": lambda path: LABELLED.to_excel(path, startrow=2, startcol=1),
    "from-r.txt": lambda path: LABELLED.to_csv(path, sep=" ", index_label=False, quoting=2),
    "run.txt": lambda path: np.savetxt(path, VALUES, header="Run 2", comments=""),
    "annotated.csv": lambda path: LABELLED.assign(lobe="occipital").to_csv(path),
    "backwards.csv": lambda path: LABELLED.set_axis(0.02 * np.arange(5))[::-1].to_csv(
        path, index_label="Time (s)"
    ),
    "array.mat": lambda path: savemat(path, {"fc": VALUES}, do_compression=True),
    "clock-last.csv": lambda path: LABELLED.assign(time_s=np.arange(5)).to_csv(path, index=False),
    "title-and-numbers.csv": lambda path: path.write_text(
        "Means\n" + pd.DataFrame(VALUES).to_csv()
    ),
    **{
        f"commas-{n}.txt": lambda path, sep=sep: pd.DataFrame(VALUES).to_csv(
            path, sep=sep, decimal=",", index=False, header=False
        )
        for n, sep in enumerate(" ;\t")
    },
    "array.npy": lambda path: np.save(path, VALUES),
    "array.npz": lambda path: np.savez_compressed(path, fc=VALUES),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_way_of_saving_gives_the_same_numbers(tmp_path, name):
    WRITERS[name](tmp_path / name)
    values, rows, columns = read_array(tmp_path / name)
    assert np.array_equal(values, VALUES)
    assert values.flags.writeable
    assert {rows, columns} <= {NAMES, ()}


def test_gaps_stay_gaps_and_a_ramp_can_be_data(tmp_path):
    (path := tmp_path / "a.csv").write_text(",0.5,2\nNA,Inf,-1\n3,4,\n")
    expected = [[np.nan, 0.5, 2], [np.nan, np.nan, -1], [3, 4, np.nan]]
    assert np.array_equal(read_array(path).values, expected, equal_nan=True)
    path.write_text("nan\n0.5\n0.7\n")
    assert read_array(path).values.shape == (3, 1)
    path.write_text("speed,remark\n0.5,checked\n0.7,checked\n")
    assert read_array(path).values.tolist() == [[0.5], [0.7]]
    path.write_text("1,2,3,4\n5,5,5,5\n")
    assert read_array(path, may_be_numbered=False).values.shape == (2, 4)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.npy", lambda path: np.save(path, np.array([{}])), "Python objects"),
        ("a.npy", lambda path: path.write_bytes(b"\x93NUMPY\x01"), "damaged"),
        ("a.npy", lambda path: np.save(path, VALUES * 1j), "real numbers"),
        ("a.npz", lambda path: np.savez(path, a=VALUES, b=VALUES), r"one array, not 2 \(a, b\)"),
        ("a.csv", lambda path: path.write_text(""), "no numbers"),
        ("a.csv", lambda path: path.write_text("1,2,7\n3,oops,1\n"), "'oops' at line 2"),
        ("a.csv", lambda path: path.write_text("1,2,7\n#DIV/0!,5,1\n"), "'#DIV/0!' at line 2"),
        ("a.csv", lambda path: path.write_text("speed\n#DIV/0!\n2\n"), "'#DIV/0!' at line 2"),
        ("a.csv", lambda path: path.write_text("1.O\n2\n3\n"), "'1.O' at line 1"),
        ("a.csv", lambda path: path.write_text("1,7,bad,4\n5,3,bad,2\n"), "'bad' at line 1"),
        ("a.csv", lambda path: path.write_text("v\nabout 0.5\n2\n3\n4\n"), "'about.* at line 2"),
        ("a.mat", lambda path: savemat(path, {"a": VALUES, "b": 1}), r"not 2 \(a, b\)"),
        ("a.csv", lambda path: None, "no file"),
    ],
)
def test_what_is_no_array_is_refused(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(YokedError, match=message):
        read_array(tmp_path / name)


@pytest.mark.parametrize("shape", [(2, 2), (6, 3), (30, 9)])
def test_spaces_between_positive_numbers_with_decimal_commas(tmp_path, shape):
    values = np.random.default_rng(0).uniform(100, 900, shape).round(2)
    text = "\n".join(" ".join(f"{value:.2f}" for value in row) for row in values)
    (path := tmp_path / "a.txt").write_text(text.replace(".", ","))
    assert np.array_equal(read_array(path).values, values)
