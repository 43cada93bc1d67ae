"""Running a page's code blocks in order, in the current folder and in one namespace."""

import importlib.util
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path
from types import ModuleType

import matplotlib.pyplot as plt
import pytest
import tomlkit
import typer.main

from tests.docs.manual import ROOT, tokens
from yoked.cli import app
from yoked.lab.rig import Rig
from yoked.study.plugins.catalog import Catalog
from yoked.study.settings import settings_type
from yoked.support.settings import validate

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
RUN_BY_THEIR_OWN_TESTS = {"demo", "replicate"}
SMALLER = {"recover": ["--participants=4"], "power": ["--participants=6", "--virtual=24"]}
SMALL_NETWORKS = {"n_networks": 1, "n_units": 20, "min_updates": 100, "max_updates": 100}


def run_page(page, *, is_quick=True):
    """With `is_quick`, simulations are smaller than the page says, and networks hardly trained."""
    plt.switch_backend("agg")  # MNE's plots would open windows
    sys.modules["example"] = script = ModuleType("example")
    for block in tokens(page, "fence", "code_block"):
        if block.info == "sh":
            for line in block.content.replace("\\\n", "").splitlines():
                if words := shlex.split(line, comments=True):
                    run_command(*(smaller(words) if is_quick else words))
                    if is_quick and words[:2] == ["yoked", "init"]:
                        shrink_networks(Path(words[2], "study.toml"))
        elif block.info == "python":
            run_python(block.content, script, f"{page.name}, block at line {block.map[0] + 1}")
        elif block.info == "toml":
            run_settings(block.content)
        else:
            assert block.info == "text", f"The block at line {block.map[0] + 1} needs a language."
    plt.close("all")


def run_settings(text):
    """Check a block of settings. One that is headed with the name of its file is put there too."""
    values = tomllib.loads(text)
    if named := re.match(r"# (\S*study\.toml)\n", text):
        add_settings(Path(named[1]), values)
    else:
        check_settings(values)


def smaller(words):
    if words[:2] == ["yoked", "simulate"] and "--eeg" in words:
        return [*words, "--participants=2", "--trials=70"]
    is_sized = len(words) < 2 or "--participants" in words
    return words if is_sized else [*words, *SMALLER.get(words[1], ())]


def shrink_networks(path):
    if "model" not in tomllib.loads(path.read_text("utf-8")).get("networks", {}):
        add_settings(path, {"networks": SMALL_NETWORKS})


def add_settings(path, values):
    settings = tomlkit.parse(path.read_text("utf-8"))
    merge(settings, values)
    path.write_text(tomlkit.dumps(settings), "utf-8")


def merge(table, values):
    for name, value in values.items():
        if isinstance(value, dict) and name in table:
            merge(table[name], value)
        else:
            table[name] = value


def run_python(code, script, where):
    if code.startswith("# yoked/"):  # a file of the package, which tests/steps tries in a copy
        return
    if named := re.match(r"# (\w+\.py)\n", code):
        Path(named[1]).write_text(code, "utf-8")
    exec(compile(code, where, "exec"), vars(script))


def run_command(*words):
    match words:
        case ["cd", folder]:
            os.chdir(folder)
        case ["python3", "run.py", "test" | "lint" | "docs" | "pictures", *_] | [
            "source",
            ".venv/bin/activate",
        ]:
            pass
        case ["python3", "run.py", "bench", *names]:
            assert all((ROOT / "benchmarks" / f"bench_{name}.py").exists() for name in names)
        case ["python" | ".venv/bin/python", "-m", module, *_]:
            assert importlib.util.find_spec(module)
        case ["yoked", *arguments] | ["python3", "run.py", *arguments]:
            run_yoked(*arguments)
        case ["pip", "install", requirement]:
            extras = re.search(r"\[(.*)\]", requirement)[1].split(",")
            assert set(extras) <= set(PROJECT["optional-dependencies"])
            assert set(re.findall(r"\d+\.\d+\.\d+", requirement)) <= {PROJECT["version"]}
        case ["uv", "pip", "compile", *_]:
            extras = re.findall(r"--extra (\S+)", " ".join(words))
            assert set(extras) <= set(PROJECT["optional-dependencies"])
        case ["dask", program, *arguments]:
            command = pytest.importorskip(f"distributed.cli.dask_{program}").main
            command.make_context(program, arguments)
        case _:
            pytest.fail(f"The tests cannot run: {shlex.join(words)}")


def run_yoked(name, *arguments):
    arguments = [str(path) for each in arguments for path in expanded(each)]
    if name in RUN_BY_THEIR_OWN_TESTS or needs_equipment(name, set(arguments)):
        parsed = typer.main.get_command(app).commands[name].make_context(name, arguments).params
        if name == "replicate":
            paper = parsed["name"].replace("-", "_")
            assert importlib.util.find_spec(f"yoked.replications.papers.{paper}")
    else:
        assert not app([name, *arguments], prog_name="yoked", standalone_mode=False)


def needs_equipment(name, options):
    """Say whether a command needs a person, a screen or a cluster."""
    spares_the_rig = {"run": "--fast", "check": "--no-rig"}
    if name in spares_the_rig:
        return spares_the_rig[name] not in options
    return bool(options & {"--watch", "--cluster"})


def expanded(word):
    return sorted(Path().glob(word)) if "*" in word else [word]


def check_settings(values):
    if "project" in values:
        assert "yoked" in values["project"]["entry-points"]
    elif set(values) <= set(Rig.model_fields):
        validate(Rig, values, "rig.toml")
    else:
        required = {"format": 1, "name": "example", "task": "tones", "seed": 1}
        design = validate(settings_type(), required | values, "study.toml").design
        tasks = Catalog().tasks.values()
        task = next(each for each in tasks if set(design) <= set(each.__dataclass_fields__))
        validate(task, design, "design")
