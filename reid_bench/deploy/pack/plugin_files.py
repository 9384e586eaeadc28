"""The user's code that a run needs, and which of its files to load. It is read, and never run."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from reid_bench.config.pins import read_pins
from reid_bench.config.sections import registry_of
from reid_bench.contracts import UserError
from reid_bench.deploy.pack.local_paths import LocalPaths
from reid_bench.deploy.pack.outside_files import OutsideFiles
from reid_bench.deploy.pack.source import SourceRun
from reid_bench.progress import log
from reid_bench.registry import DATASETS, RERANKERS, PartRegistry
from reid_bench.registry.references import called_name, references
from reid_bench.registry.sources import BUILT_IN, Search, Source, on_disk
from reid_bench.registry.syntax import code_digest, parsed
from reid_bench.results.code import COPIES
from reid_bench.results.records import RECORD

LOADER = "load_parts.py"  # imports the modules of packages, which `--plugin` cannot load as single files


@dataclass
class PluginFiles:
    texts: dict[str, bytes] = field(default_factory=dict)  # by path under `COPIES`
    plugins: list[str] = field(default_factory=list)  # those to pass with --plugin, in order
    unrecorded: list[str] = field(default_factory=list)  # those that the run kept no copy of


def plugin_files(run: SourceRun, given: Sequence[Path], files: OutsideFiles) -> PluginFiles:
    """`given` are plugins that have moved. Data files that the code reads are added to `files`."""
    originals = {file: _with_helpers(file) for file in (*given, *run.plugin_paths()) if file.is_file()}
    today = [source for sources in originals.values() for source in sources]
    found = PluginFiles({name: _read_copy(run, name) for name in run.code.copies})
    _require_parts(run, found)
    unrecorded: list[tuple[PartRegistry[Any], str]] = [(DATASETS, run.data.name)]
    unrecorded += [(RERANKERS, config["type"]) for config in run.rerankers.values()]
    for registry, name in unrecorded:
        if not any(name in _registered(text) for text in found.texts.values()):
            _add_unrecorded(run, found, _defining(registry, name, list(originals.values())))
    for name in found.texts:
        namesakes = [source for source in today if source.name == name]
        found.texts[name] = _without_paths(name, found.texts[name], namesakes, run.local)
        _add_data_files(run, name, found.texts, namesakes, files)
    _choose_plugins(found, patches=bool(run.code.patches))
    return found


def _read_copy(run: SourceRun, name: str) -> bytes:
    try:
        return (run.folder / COPIES / name).read_bytes()
    except OSError as error:
        raise UserError(
            f"cannot read {run.folder / COPIES / name}, the run's copy of your code: {error.strerror}. Copy "
            "the run's folder again."
        ) from error


def _with_helpers(file: Path) -> list[Source]:
    search = Search(fresh=True)
    search.folders.append(file.parent)
    return search.add(on_disk(file, "")).sources()


def _nodes(text: bytes) -> Iterator[ast.AST]:
    return ast.walk(parsed(text) or ast.Module())


def _registered(text: bytes) -> set[str]:
    """Returns the names that a file may register parts under, with "*" if it computes one."""
    nodes = list(_nodes(text))
    calls = [x for x in nodes if isinstance(x, ast.Call) and called_name(x) == "register_module"]
    given = [name for call in calls for name in (*call.args, *(keyword.value for keyword in call.keywords))]
    classes = [node.name for node in nodes if isinstance(node, ast.ClassDef) and calls]
    return {*classes, *(str(x.value) if isinstance(x, ast.Constant) else "*" for x in given)}


def _is_built_in(registry: PartRegistry[Any], name: str) -> bool:
    part = registry.parts().get(name)
    return part is not None and part.__module__.partition(".")[0] == BUILT_IN


def _require_parts(run: SourceRun, found: PluginFiles) -> None:
    pinned = {identity for _, identity in read_pins().values()}  # asking a registry would import torch
    defined = {x.name for text in found.texts.values() for x in _nodes(text) if isinstance(x, ast.ClassDef)}
    defined = defined.union(*map(_registered, found.texts.values()))
    for place, part in run.code.parts.items():
        if part.code in pinned or defined & {part.type, "*"} or _is_built_in(registry_of(place), part.type):
            continue
        raise UserError(
            f"{place}: the run has no file that defines {part.type}, as with a class from a notebook, "
            "so nobody could repeat it. Move the class into a .py file, and train with --plugin FILE."
        )


def _defining(registry: PartRegistry[Any], name: str, plugins: Sequence[list[Source]]) -> list[Source]:
    """Returns the files of a part of which runs keep no copy: a plugin's, or an installed package's."""
    if _is_built_in(registry, name):
        return []
    for wanted in (name, "*"):
        for sources in plugins:
            if any(source.is_python and wanted in _registered(source.text) for source in sources):
                return sources
    module = registry.parts()[name].__module__ if name in registry.parts() else ""
    if not (sources := Search([module.partition(".")[0]], fresh=True).add_module(module).sources()):
        raise UserError(
            f"the file that defines the {registry.noun} '{name}' is not where the run had it, or is a "
            "notebook. Pass it as a .py file with --plugin, which `pack` reads and does not run."
        )
    return sources


def _add_unrecorded(run: SourceRun, found: PluginFiles, sources: Sequence[Source]) -> None:
    for source in sources:
        if source.is_python and not source.built_in and source.name not in found.texts:
            found.texts[source.name] = source.text
            found.unrecorded.append(source.name)
            if source.file.stat().st_mtime > (run.folder / RECORD).stat().st_mtime:
                log.warning(
                    "%s is newer than the run's scores, and is packed as it is now. If its code has changed, "
                    "repeat the run's command and pack again.",
                    source.file,
                )


def _without_paths(name: str, text: bytes, namesakes: Sequence[Source], local: LocalPaths) -> bytes:
    """Returns the text, or today's file if only its comments differ and it names no local path."""
    same = [source.text for source in namesakes if code_digest(source.text) == code_digest(text)]
    paths = {each: local.first_in(each.decode(errors="replace")) for each in (text, *same)}
    for each, path in paths.items():
        if path is None:
            return each
    line, where = paths[text] or (0, "")
    raise UserError(
        f"{name}, line {line}, names the local path {where}, which nobody else has. If it is in a comment, "
        "remove it from your file and pack again, with --plugin FILE if that has moved. If the code uses it, "
        "make it an option of the part or a path from `__file__`, and train again."
    )


def _add_data_files(
    run: SourceRun, name: str, texts: dict[str, bytes], namesakes: Sequence[Source], files: OutsideFiles
) -> None:
    """Adds the files that this code reads by a path from `__file__`."""
    root = Path("/", *["above"] * 20, COPIES).absolute()  # made up, and deep enough for any `parents[N]`
    wanted = references(texts[name], root / name).files
    same = next((x for x in namesakes if code_digest(x.text) == code_digest(texts[name])), None)
    for number, path in enumerate(wanted):
        inside = path.relative_to(root).as_posix() if path.is_relative_to(root) else ""
        if inside in texts:
            continue
        if not path.is_relative_to(root.parent) or path.suffix == ".py":
            raise UserError(
                f"{name} reads {path.name} by a path that would lead nowhere in a pack. Put that file beside "
                f"{name}, or make it an option of the part, and train again."
            )
        file = references(same.text, same.file).files[number] if same else Path()
        fault = "" if run.predates_its_end(file) else "it has changed or moved since the run"
        files.add(path.relative_to(root.parent).as_posix(), file, name, fault)


def _choose_plugins(found: PluginFiles, *, patches: bool) -> None:
    """Chooses the files that register parts, and those that nothing imports. Helpers come first."""
    texts = {name: text for name, text in found.texts.items() if not name.startswith(f"{BUILT_IN}/")}
    imports = {name: _imported(name, texts) for name in texts}
    imported = {other for others in imports.values() for other in others}
    chosen: list[str] = []
    seen: set[str] = set()

    def visit(name: str) -> None:
        if name not in seen:
            seen.add(name)
            for other in imports[name]:
                visit(other)
            acts = patches or any(isinstance(node, ast.ClassDef) for node in _nodes(texts[name]))
            if _registered(texts[name]) or (acts and name not in imported):
                chosen.append(name)

    for name in texts:
        visit(name)
    for name in chosen:
        _refuse_script(name, texts[name])
    modules = {name: _module(name) for name in chosen if "/" in name and _module(name)}
    found.plugins = [name for name in chosen if name not in modules]
    if modules:
        loader = LOADER
        while loader in found.texts:
            loader = f"_{loader}"
        lines = [
            '"""Registers the parts that lie in packages."""',
            "",
            *(f"import {x}" for x in modules.values()),
        ]
        found.texts[loader] = "\n".join([*lines, ""]).encode()
        found.plugins.insert(0, loader)


def _module(name: str) -> str:
    """Returns a file's dotted name, which is empty if `import` cannot name it."""
    steps = PurePosixPath(name.removesuffix(".py").removesuffix("/__init__")).parts
    return ".".join(steps) if all(map(str.isidentifier, steps)) else ""


def _imported(name: str, texts: dict[str, bytes]) -> list[str]:
    """Returns the other files in `texts` that this one imports or runs."""
    root, package = Path("/pack").absolute(), PurePosixPath(name).parent.parts
    refers = references(texts[name], root / name)
    modules = [".".join(package)]
    for module in refers.modules:
        dots = len(module) - len(module.lstrip("."))
        modules.append(".".join([*package[: len(package) + 1 - dots], module[dots:]]) if dots else module)
    return [
        other
        for other in texts
        if other != name
        and (
            root / other in refers.files
            or any(f"{x}.".startswith(f"{_module(other) or other}.") for x in modules)
        )
    ]


def _refuse_script(name: str, text: bytes) -> None:
    """A script that defines a part and trains it would train again whenever it is loaded."""
    for statement in (parsed(text) or ast.Module()).body:
        if not isinstance(statement, ast.If | ast.FunctionDef | ast.ClassDef) and any(
            isinstance(node, ast.Call) and ast.unparse(node.func).endswith("api.run")
            for node in ast.walk(statement)
        ):
            raise UserError(
                f"{name}, line {statement.lineno}, starts a run whenever the file is loaded. Move its "
                "parts into a file of their own, and train with --plugin FILE."
            )
