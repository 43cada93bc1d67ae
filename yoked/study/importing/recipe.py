"""How a kind of file is to be read, and the study's memory of it."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from yoked.support.files import write_text
from yoked.support.names import as_typed, column_key, shown, unknown_name
from yoked.support.settings import Settings, read_toml, validate

RECIPES_FILE = "import.toml"


class Recipe(Settings):
    """The options of ``yoked import`` that say what a file's columns and values mean."""

    map: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    where: dict[str, str] = {}  # noqa: RUF012
    values: dict[str, str] = {}  # noqa: RUF012
    units: dict[str, str] = {}  # noqa: RUF012
    keep: tuple[str, ...] = ()
    number_trials: bool = False

    @classmethod
    def of(
        cls,
        map: Mapping[Any, Any] | None = None,
        where: Mapping[Any, Any] | None = None,
        values: Mapping[Any, Any] | None = None,
        units: Mapping[Any, Any] | None = None,
        keep: Sequence[str] = (),
        number_trials: bool = False,
    ) -> "Recipe":
        """Take the options as Python gives them."""
        return cls(
            map=_as_text(map),
            where=_as_text(where),
            values={"space" if k == " " else k: v for k, v in _as_text(values).items()},
            units=_as_text(units),
            keep=(keep,) if isinstance(keep, str) else tuple(keep),
            number_trials=number_trials,
        )

    def as_options(self) -> list[str]:
        """Return the recipe as it would be typed, an option an item."""
        pairs = {"map": self.map, "where": self.where, "value": self.values, "unit": self.units}
        given = [(name, f"{k}={v}") for name, each in pairs.items() for k, v in each.items()]
        given += [("keep", column) for column in self.keep]
        options = [f"--{name} {as_typed(shown(value))}" for name, value in given]
        return [*options, "--number-trials"] if self.number_trials else options

    def renames(self, columns: Collection[str], first: str) -> dict[str, dict[str, str]]:
        """Return `values` by column. One that names none is for the `first` response and answer."""
        declined = {column_key(ours) for ours, theirs in self.map.items() if not theirs}
        renames: dict[str, dict[str, str]] = {}
        for given, ours in self.values.items():
            column, colon, theirs = given.partition(":")
            if colon and theirs and column_key(column) not in columns:
                if column_key(column) in declined:
                    continue
                raise unknown_name("column", column, columns)
            for name in [column_key(column)] if colon and theirs else [first, "answer"]:
                renames.setdefault(name, {})[theirs or given] = ours
        return renames


class Recipes:
    """The recipes that earlier imports used, each filed under the columns of its files."""

    def __init__(self, root: Path) -> None:
        self._path = root / RECIPES_FILE
        self._known = self._stored()
        self._new: dict[str, Recipe] = {}

    @property
    def their_columns(self) -> list[str]:
        """Every column of users' files that a remembered recipe maps."""
        return [theirs for recipe in self._known.values() for theirs in recipe.map.values()]

    def completed(self, given: Recipe, columns: Iterable[str]) -> Recipe:
        """Fill in what is not given from the last import of files with these columns."""
        earlier = self._known.get(_key(columns), Recipe())
        asked = {column_key(name.removesuffix("!")) for name in given.where}
        kept = {
            k: v for k, v in earlier.where.items() if column_key(k.removesuffix("!")) not in asked
        }
        return Recipe(
            map=earlier.map | given.map,
            where=kept | given.where,
            values=earlier.values | given.values,
            units=earlier.units | given.units,
            keep=tuple(dict.fromkeys(earlier.keep + given.keep)),
            number_trials=earlier.number_trials or given.number_trials,
        )

    def remember(self, recipe: Recipe, columns: Iterable[str]) -> None:
        """Note a recipe that worked."""
        if recipe != self._known.get(_key(columns), Recipe()):
            self._known[_key(columns)] = self._new[_key(columns)] = recipe

    def save(self) -> None:
        """Write the recipes, if any is new. Hold the study's lock, since others may add theirs."""
        if self._new:
            recipes = self._stored() | self._new
            tables = {key: each.model_dump(exclude_defaults=True) for key, each in recipes.items()}
            heading = "# How 'yoked import' reads each kind of file. Delete a table to forget it.\n"
            write_text(self._path, heading + tomlkit.dumps(tables))

    def _stored(self) -> dict[str, Recipe]:
        tables = read_toml(self._path) if self._path.exists() else {}
        return {key: validate(Recipe, each, str(self._path)) for key, each in tables.items()}


def _as_text(pairs: Mapping[Any, Any] | None) -> dict[str, str]:
    return {str(key): "" if value is None else str(value) for key, value in (pairs or {}).items()}


def _key(columns: Iterable[str]) -> str:
    return "columns-" + hashlib.sha256("\t".join(sorted(columns)).encode()).hexdigest()[:8]
