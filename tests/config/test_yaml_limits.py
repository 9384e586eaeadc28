import pytest
import yaml

from reid_bench.config.changes import parse_change
from reid_bench.contracts import UserError
from reid_bench.yamlfile import parse_yaml, read_yaml, yaml_text


def chain(first, link, length):
    """Anchors, each made of the one before."""
    links = [f"a{n}: &a{n} {link.replace('*', f'*a{n - 1}')}" for n in range(1, length)]
    return "{" + ", ".join([f"a0: &a0 {first}", *links]) + "}"


REFUSED = {
    "nested aliases": (chain("[x]", "[*, *, *, *, *, *, *, *, *]", 12), "too large"),
    "nested merges": (chain("{k: 1}", "{<<: [*, *, *, *, *, *, *, *, *]}", 12), "too large"),
    "aliases of a long text": (chain("x" * 20_000, "[*, *, *, *, *, *, *, *, *]", 3), "too large"),
    "aliases that add depth": (chain("[x]", "[*]", 200), "levels deep"),
    "brackets": ("[" * 2000 + "]" * 2000, "levels deep"),
    "braces left open": ("{a: " * 2000, "levels deep"),
    "dashes": ("- " * 2000 + "x", "levels deep"),
    "a dotted key": ("a." * 400 + "a: 1", "levels deep"),
    "a list in itself": ("&a [*a]", "used inside &a"),
    "a merge of itself": ("&a {b: {<<: *a}}", "used inside &a"),
    "a long file": ("# comment\n" * 200_000 + "1", "too large"),
    "a number without digits": ("0x_", "is no int"),
    "a wrong tag": ("!!bool perhaps", "is no bool"),
    "a wrong tag on a list": ("{a: !!map [1]}", "is no map"),
    "an escape beyond Unicode": ('"\\UFFFFFFFF"', "not valid YAML"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_yaml_that_would_hang_or_crash_is_refused_by_name(tmp_path, case):
    text, cause = REFUSED[case]
    (tmp_path / "suite.yaml").write_text(text)
    with pytest.raises(UserError, match=rf"suite\.yaml.*{cause}"):
        read_yaml(tmp_path / "suite.yaml")
    with pytest.raises(UserError, match=f"--set losses.*{cause}"):
        parse_change(f"losses={text}")


def test_ordinary_anchors_and_merges_are_read_as_pyyaml_reads_them():
    text = (
        "base: &base {lr: 0.1, size: &size [64, 32]}\n"
        "first: {<<: &tuned {<<: *base, lr: 0.2}, other: *size}\n"
        "again: *tuned\n"
    ) + "".join(f"row{n}: {{<<: [*tuned, *base], seed: {n}}}\n" for n in range(500))
    assert parse_yaml(text, "file") == yaml.safe_load(text)


@pytest.mark.parametrize(
    ("text", "remedy"), [("a:\n\tb: 1", "not tabs"), ("```yaml\na: 1\n```", "backticks")]
)
def test_a_stray_character_is_named_with_its_remedy(text, remedy):
    with pytest.raises(UserError, match=rf"file, line \d.*{remedy}"):
        parse_yaml(text, "file")


def test_written_yaml_is_read_back_as_it_was():
    values = {"name": "1e3", "rate": 1e-5, "code": "007", "word": "no", "size": [48, 32]}
    assert parse_yaml(yaml_text(values), "") == values
