import typer.main
from typer.testing import CliRunner

from yoked.cli import app
from yoked.cli.stages import STAGES


def test_help_lists_every_command_once_under_its_stage():
    staged = [name for names in STAGES.values() for name in names]
    assert sorted(staged) == sorted(typer.main.get_command(app).commands)
    shown = CliRunner().invoke(app, ["--help"]).output
    places = [shown.index(each) for each in ("Plan:", "\n  freeze ", "Collect:", "\n  run ")]
    assert places == sorted(places)
