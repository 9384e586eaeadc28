"""A digest of Python source that ignores comments, docstrings and formatting, in any version of Python."""

import ast
import hashlib
from functools import cache

NO_CODE = ""  # the digest of a file of comments and docstrings
_IGNORED = frozenset({"ctx", "kind", "type_comment", "type_ignores", "simple"})


@cache
def parsed(text: bytes) -> ast.Module | None:
    """None if it is not Python that this interpreter reads. Importing it then reports the mistake."""
    try:
        return ast.parse(text)
    except SyntaxError, ValueError:
        return None


@cache
def code_digest(text: bytes) -> str:
    tree = parsed(text)
    if tree is None:
        return hashlib.sha256(text).hexdigest()
    words = _words(tree)
    return hashlib.sha256(" ".join(words).encode()).hexdigest() if _kept(tree.body) else NO_CODE


def _words(tree: ast.AST) -> list[str]:
    """`ast.dump` differs between versions, which add fields that are empty in older code."""
    words: list[str] = []
    stack: list[object] = [tree]
    while stack:
        node = stack.pop()
        if isinstance(node, ast.Constant):
            words.append(f"={node.value:#x}" if type(node.value) is int else f"={node.value!a}")
        elif isinstance(node, ast.AST):
            words.append(f"({type(node).__name__}")
            stack.append(")")
            for field in sorted(set(node._fields) - _IGNORED):
                value = getattr(node, field, None)
                if isinstance(value, list):
                    items = _joined(value) if isinstance(node, ast.JoinedStr) else _kept(value)
                    stack += [*reversed(items), f"{field}:"] if items else []
                elif value is not None:
                    stack += [value, f"{field}:"]
        else:
            words.append(ascii(node))
    return words


def _kept(items: list[ast.stmt]) -> list[ast.stmt]:
    """Without the statements that do nothing: docstrings, `...` and `pass`."""
    return [
        item
        for item in items
        if not isinstance(item, ast.Pass)
        and not (isinstance(item, ast.Expr) and isinstance(item.value, ast.Constant))
    ]


def _joined(pieces: list[ast.expr]) -> list[ast.expr]:
    """An f-string's pieces. Versions differ in where they cut its text, and in empty pieces."""
    joined: list[ast.expr] = []
    for piece in pieces:
        if not isinstance(piece, ast.Constant):
            joined.append(piece)
        elif joined and isinstance(last := joined[-1], ast.Constant):
            joined[-1] = ast.Constant(f"{last.value!s}{piece.value!s}")
        elif piece.value:
            joined.append(piece)
    return joined
