"""The attribute table: yes/no columns for each person, or for each person and camera."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from reid_bench.contracts import Sample, Split, UserError, suggestion
from reid_bench.data.csv_file import CsvFile, read_csv
from reid_bench.data.folders import Spelling
from reid_bench.data.names import name_key
from reid_bench.data.people import first_few
from reid_bench.data.split_columns import refuse_contradiction
from reid_bench.progress import log

AttributeValues = tuple[int, ...]

_WORDS = dict.fromkeys(("yes", "y", "true", "t"), 1) | dict.fromkeys(("no", "n", "false", "f"), 0)
_UNKNOWN = ("", "-", "?", "na", "n/a", "#n/a", "nan", "null")


def with_attributes(
    split: Split, names: tuple[str, ...], find: Callable[[Sample], AttributeValues | None]
) -> Split:
    train, test = (
        tuple(Sample(s.path, s.identity, s.camera, s.modality, find(s), s.mask) for s in samples)
        for samples in (split.train, split.test)
    )
    return replace(split, train=train, test=test, attribute_names=names)


def own_table(root: Path) -> Path | None:
    """Returns the attribute table in a dataset's folder, if it has one."""
    table = root / Spelling(root)("attributes.csv")
    return table if table.is_file() else None


def join_table(split: Split, path: Path, numbered_people: bool = False) -> Split:
    """Joins by person. A row with a camera overrides, for that camera, the person's row without one."""
    table = read_csv(path, ["person"])
    names = _attribute_columns(table)
    samples = split.train + split.test
    person_of = _people(table, {sample.identity for sample in samples}, numbered_people)
    if not numbered_people:
        trained = {sample.identity for sample in split.train}
        refuse_contradiction(table, ("person", "camera"), lambda row: person_of.get(row["person"]) in trained)
    cameras = {camera: camera for camera in (sample.camera for sample in samples)}
    cameras = {_camera(camera): camera for camera in cameras} | cameras
    labels: dict[tuple[str, str], AttributeValues] = {}
    partial = []
    for line, row in table.rows:
        values = tuple(value for name in names if (value := _answer(row[name])) is not None)
        if not values:
            continue
        if not row["person"]:
            raise table.fault(line, "the person is blank. Fill it in on every row.")
        if (person := person_of.get(row["person"])) is None:
            continue
        if len(values) < len(names):
            partial.append(str(line))
            continue
        written = row.get("camera", "")
        camera = written and cameras.get(written, cameras.get(_camera(written)))
        if camera is None:
            raise table.fault(
                line, f"no camera '{written}'. {suggestion(written, sorted({*cameras.values()}))}"
            )
        if labels.setdefault((person, camera), values) != values:
            raise table.fault(line, f"person {person} has other attributes on an earlier line. Keep one row.")
    if partial:
        log.warning(
            f"{path}, line {first_few(partial)}: not used, as a blank cell may mean no or unknown. "
            "Fill it in."
        )
    return with_attributes(
        split, names, lambda s: labels.get((s.identity, s.camera)) or labels.get((s.identity, ""))
    )


def _answer(cell: str) -> int | None:
    if cell.lower() in _WORDS:
        return _WORDS[cell.lower()]
    try:
        return {0.0: 0, 1.0: 1}.get(float(cell.replace(",", ".")))
    except ValueError:
        return None


def _camera(name: str) -> str:
    return _loosely(name_key(name).removeprefix("cam"))


def _attribute_columns(table: CsvFile) -> tuple[str, ...]:
    """Returns the yes/no columns' names, sorted. A stray value in such a column is an error."""
    names, ignored = [], []
    for name in (column for column in table.columns if column not in ("person", "camera")):
        filled = [(line, row[name]) for line, row in table.rows if row[name].lower() not in _UNKNOWN]
        other = [(line, cell) for line, cell in filled if _answer(cell) is None]
        kinds = {cell.lower() for _, cell in other}
        if len(other) == len(filled) or (len(kinds) > 1 and 2 * len(other) >= len(filled)):
            ignored.append(name)
        elif other:
            line, cell = other[0]
            raise table.fault(
                line, f"{name} is '{cell}'. Write yes or no, true or false, 1 or 0; or remove the column."
            )
        else:
            names.append(name)
    if not names:
        raise UserError(
            f"{table.path}: no yes/no column. Write attributes as yes or no, true or false, 1 or 0."
        )
    if ignored:
        log.warning(f"{table.path}: columns ignored, as they do not hold yes or no: {first_few(ignored)}.")
    return tuple(sorted(names))


def _people(table: CsvFile, known: set[str], numbered: bool) -> dict[str, str]:
    """Maps each name in the table to the dataset's person, where there is one."""
    written = {row["person"]: line for line, row in table.rows if row["person"]}
    people = {name: name for name in written.keys() & known}
    others = {_loosely(person): person for person in sorted(known if numbered else known - written.keys())}
    for name, line in written.items():
        if name not in known and (person := others.get(_loosely(name))):
            if not numbered and name_key(name) != name_key(person):
                raise table.fault(
                    line,
                    f"the dataset has no person '{name}', but has '{person}'. Write them alike; "
                    "a spreadsheet keeps leading zeros only in a text column.",
                )
            people[name] = person
    if not people:
        raise UserError(
            f"{table.path}: none of its people ({first_few(written)}) is in the dataset "
            f"({first_few(known)}). Write them alike."
        )
    if len(people) < len(written) and (without := known - {*people.values()}):
        log.warning(
            f"{table.path}: person {first_few(written.keys() - people.keys())} is not in the dataset, "
            f"while {first_few(without)} has no row. Check the spelling."
        )
    return people


def _loosely(name: str) -> str:
    """Returns a key that ignores leading zeros, which spreadsheets drop."""
    return name_key(name).lstrip("0")
