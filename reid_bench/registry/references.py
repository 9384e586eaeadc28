"""What a Python file refers to outside itself, read from its syntax: modules, folders and files."""

import ast
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from reid_bench.registry.syntax import parsed

_IMPORTS = {"import_module", "__import__"}
_RUNS = {"run_path", "spec_from_file_location", "SourceFileLoader"}
_READS = {"open", "read_text", "read_bytes", "load", "loadtxt", "load_file", "loadmat", "read_csv", "imread"}
_WRITES = {"write_text", "write_bytes", "touch", "save", "savez", "savetxt", "save_file", "to_csv", "imwrite"}
_PATH_CALLS: dict[str, Callable[..., Path]] = {
    **dict.fromkeys(["Path", "str", "fspath", "as_posix", "join", "joinpath", "absolute"], Path),
    **dict.fromkeys(["resolve", "realpath", "abspath", "normpath"], lambda x: Path(os.path.normpath(x))),
    "expanduser": Path.expanduser,
    "dirname": lambda path: path.parent,
    "with_name": lambda path, name: path.parent / name,
    "with_suffix": lambda path, suffix: path.with_suffix(str(suffix)),
}
Values = Mapping[str, ast.expr]  # what each name was assigned


@dataclass
class References:
    """In the order of the syntax tree. Imports inside functions count too."""

    modules: list[str] = field(default_factory=list)  # dotted names; a relative one keeps its dots
    prefixes: list[str] = field(default_factory=list)  # "blocks." for import_module(f"blocks.{name}")
    folders: list[Path] = field(default_factory=list)  # put on sys.path
    files: list[Path] = field(default_factory=list)  # run by their path, or read from beside `__file__`
    computes_imports: bool = False  # whether it imports a name that cannot be read from the syntax
    reads: bool = False  # whether it reads any file, or writes any
    writes: bool = False


@cache
def references(text: bytes, file: Path) -> References:
    found, tree = References(), parsed(text)
    nodes = list(ast.walk(tree)) if tree else []
    values, written = assigned_values(nodes), set[Path]()
    renamed = {x.asname: x.name for x in nodes if isinstance(x, ast.alias) and x.asname}
    for node in nodes:
        if isinstance(node, ast.Import):
            found.modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            dot = "." if node.module else ""
            found.modules += [module, *(f"{module}{dot}{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Call):
            name = renamed.get(called_name(node), called_name(node))
            if name in _IMPORTS:
                _note_import(node, values, found)
            elif name in ("insert", "append", "addsitedir") and _is_search_path(node):
                found.folders += [x for arg in node.args if (x := _path(arg, values, file))]
            elif name in _RUNS | _READS | _WRITES:
                paths = [x for arg in _operands(node) if (x := _path(arg, values, file))]
                if name in _WRITES or (name == "open" and _opens_to_write(node)):
                    written.update(paths)
                    found.writes = True
                else:
                    found.reads = True
                    beside = any(_mentions_file(arg, values) for arg in _operands(node))
                    found.files += [x for x in paths if x.suffix == ".py" or (beside and x.is_absolute())]
                found.computes_imports |= name in _RUNS
    found.files = [Path(os.path.normpath(path)) for path in found.files if path not in written]
    if found.computes_imports:
        texts = [x.value for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str)]
        said = {x.value.value for x in nodes if isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant)}
        found.modules += [x for x in texts if x not in said and all(map(str.isidentifier, x.split(".")))]
    return found


def assigned_values(nodes: list[ast.AST]) -> Values:
    values = {}
    for node in nodes:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if isinstance(target, ast.Name):
                    values[target.id] = node.value
    return values


def called_name(call: ast.Call) -> str:
    """`open` for both `open(x)` and `x.open()`."""
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _operands(call: ast.Call) -> list[ast.expr]:
    owner = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    return [*owner, *call.args, *(keyword.value for keyword in call.keywords)]


def _is_search_path(call: ast.Call) -> bool:
    return ast.unparse(call.func).endswith(("path.insert", "path.append", "addsitedir"))


def _opens_to_write(call: ast.Call) -> bool:
    words = [str(x.value) for x in _operands(call) if isinstance(x, ast.Constant)]
    return any(set(word) <= set("rwaxbt+") and set(word) & set("wax+") for word in words)


def _note_import(call: ast.Call, values: Values, found: References) -> None:
    given = [*call.args, *(keyword.value for keyword in call.keywords)]
    name = given[0] if given else None
    if isinstance(name, ast.Constant):
        package = [str(x.value) for x in given[1:2] if isinstance(x, ast.Constant)]
        found.modules.append("".join(package * str(name.value).startswith(".")) + str(name.value))
        return
    found.computes_imports = True
    start = values.get(name.id) if isinstance(name, ast.Name) else name
    while isinstance(start, ast.BinOp):
        start = start.left
    pieces = start.values if isinstance(start, ast.JoinedStr) else [start]
    if len(pieces) > 1 and ast.unparse(start or call).startswith(("f'{__package__}.", "f'{__name__}.")):
        pieces = pieces[1:]
    if pieces and isinstance(pieces[0], ast.Constant) and isinstance(pieces[0].value, str):
        found.prefixes.append(pieces[0].value.partition("%")[0])


def _without(values: Values, name: str) -> Values:
    return {key: value for key, value in values.items() if key != name}


def _mentions_file(node: ast.expr, values: Values) -> bool:
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return "__file__" in names or any(
        _mentions_file(values[name], _without(values, name)) for name in names & values.keys()
    )


def _path(node: ast.expr, values: Values, file: Path) -> Path | None:
    """The value of an expression such as `Path(__file__).parent / "lib"`, without running it."""
    match node:
        case ast.Constant(value=str(text)) if "\0" not in text:
            return Path(text)
        case ast.Name(id="__file__"):
            return file
        case ast.Name(id=name) if name in values:
            return _path(values[name], _without(values, name), file)
        case ast.Attribute(value=owner, attr="parent"):
            return (path := _path(owner, values, file)) and path.parent
        case ast.Subscript(ast.Attribute(value=owner, attr="parents"), ast.Constant(value=int(level))):
            path = _path(owner, values, file)
            return path.parents[level] if path and level < len(path.parents) else None
        case ast.BinOp(left, ast.Div(), right) | ast.BinOp(left, ast.Add(), right):
            first, second = _path(left, values, file), _path(right, values, file)
            if first and second:
                return first / second if isinstance(node.op, ast.Div) else Path(f"{first}{second}")
        case ast.Call() if called_name(node) in _PATH_CALLS:
            owners = [_path(x, values, file) for x in _operands(node)[: isinstance(node.func, ast.Attribute)]]
            given = [*filter(None, owners), *(_path(arg, values, file) for arg in node.args)]
            try:
                return _PATH_CALLS[called_name(node)](*given) if given and all(given) else None
            except TypeError, ValueError, RuntimeError:  # another function of that name
                return None
    return None
