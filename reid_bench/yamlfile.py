"""YAML as people type it. It never runs code."""

import re
from pathlib import Path
from typing import Any

import yaml

from reid_bench.contracts.errors import UserError

LARGEST = 1_000_000  # characters of a file, and of what it holds once its aliases are written out
LEAST_COST = 10  # the characters that a value counts for, however short it is
DEEPEST = 50  # levels of nesting
_STRAY = {"character '\\t'": " Use spaces, not tabs.", "character '`'": " Remove the Markdown backticks."}


class _TooMuch(yaml.MarkedYAMLError):
    """Valid YAML that would exhaust the time, the memory or the stack of whatever walks through it."""


class _Loader(yaml.SafeLoader):
    """Keys stay as typed (`007`, `no`) and may not repeat; `3e-4` is a number and `010` is ten."""

    def __init__(self, stream: str | bytes) -> None:
        super().__init__(stream)
        self.size = self.depth = self.deepest = 0
        self.extents: dict[yaml.Node, tuple[int, int]] = {}  # each finished node's size and height

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Measures the document as it would be with every alias written out."""
        event = self.peek_event()  # type: ignore[no-untyped-call]
        mark: Any = event.start_mark
        size_before, deepest_before = self.size, self.deepest
        self.depth = self.deepest = self.depth + 1
        self._check_limits(mark)
        node = super().compose_node(parent, index)
        if not isinstance(event, yaml.AliasEvent):
            self.size += max(LEAST_COST, len(getattr(event, "value", "")))
            self.extents[node] = (self.size - size_before, self.deepest - self.depth)
        elif node in self.extents:
            self.size += self.extents[node][0]
            self.deepest += self.extents[node][1]
        else:
            problem = f"*{event.anchor} is used inside &{event.anchor}, so it never ends. Move it outside"
            raise _TooMuch(problem=problem, problem_mark=mark)
        self._check_limits(mark)
        self.depth, self.deepest = self.depth - 1, max(self.deepest, deepest_before)
        return node

    def _check_limits(self, mark: Any) -> None:
        if self.deepest > DEEPEST:
            problem = f"it is nested more than {DEEPEST} levels deep. Check its brackets and aliases"
            raise _TooMuch(problem=problem, problem_mark=mark)
        if self.size > LARGEST:
            problem = (
                f"it is too large: with its aliases written out, over {LARGEST // LEAST_COST:,} values or "
                f"{LARGEST:,} characters. Use fewer aliases inside each other, or split it"
            )
            raise _TooMuch(problem=problem, problem_mark=mark)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Checks the keys as they were typed, before a merge adds others."""
        node, seen = super().compose_mapping_node(anchor), set()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be plain text", problem_mark=key.start_mark)
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is given twice", problem_mark=key.start_mark
                )
            if re.search(r"^[\w.]+:\S", key.value) and not key.style and value.tag.endswith(":null"):
                problem = f"'{key.value}' has no value. Put a space after the colon"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            self.deepest = max(self.deepest, self.depth + key.value.count("."))  # a dotted path nests too
            seen.add(key.value)
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError) as error:  # PyYAML lets these through, as for `0x_` and `!!bool x`
            problem = f"'{node.value!s:.40}' is no {node.tag.rpartition(':')[2]}. If it is text, quote it"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from error

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise ValueError("only a mapping can be tagged as one")
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=True) for key, value in node.value}

    def construct_integer(self, node: yaml.ScalarNode) -> int:
        return int(node.value) if re.fullmatch(r"[-+]?\d+", node.value) else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.construct_integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


class _Dumper(yaml.SafeDumper):
    """Quotes the text that `_Loader` would read as a number."""


for _kind in (_Loader, _Dumper):
    _kind.add_implicit_resolver(
        "tag:yaml.org,2002:float", re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+0123456789.")
    )


def yaml_text(values: object) -> str:
    """In the given order, with short lists and mappings on one line."""
    return yaml.dump(
        values, Dumper=_Dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )


def parse_yaml(text: str | bytes, where: str) -> Any:
    if len(text) > LARGEST:
        raise UserError(f"{where} is too large: over {LARGEST / 1e6:g} MB. Check that it is the right file.")
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        if isinstance(error, _TooMuch):
            raise UserError(f"{where}{line}: {error.problem}.") from error
        hint = " Replace its non-breaking spaces." * ("\\xa0" in ascii(text))
        hint += "".join(remedy for character, remedy in _STRAY.items() if character in str(error.problem))
        raise UserError(f"{where}{line}: not valid YAML: {error.problem}.{hint}") from error
    except yaml.YAMLError as error:
        raise UserError(f"{where} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, OverflowError) as error:
        raise UserError(f"{where}: not valid YAML: {error}. Put backslashes in single quotes.") from error


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            return parse_yaml(file.read(LARGEST + 1), str(path))
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}.") from error
