"""What the user should know before publishing a pack."""

import getpass
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from reid_bench.deploy.pack.outside_files import LeftOut
from reid_bench.results.records import Record

_NOBODY = ("root", "user", "admin", "ubuntu", "runner", "test")  # logins that are ordinary words


def remarks(record: Record, left_out: Sequence[LeftOut], texts: Sequence[bytes]) -> Iterator[str]:
    for each in left_out:
        yield (
            f"{each.name}, which {each.reader} reads, is left out: {each.reason}. Copy the run's file "
            "there if you may share it, or say in README.md where to get it."
        )
    if str(record.provenance.get("commit")).endswith("-dirty"):
        yield "reid-bench itself had uncommitted edits in this run. If they change scores, publish them too."
    people = (person for each in record.exposures for person in each.people)
    if name := next((person for person in people if not any(map(str.isdigit, person))), None):
        yield (
            f"the pack lists the training people's labels, such as '{name}', for the leak check. If they are "
            "real names, train on a manifest with numbers instead."
        )
    with suppress(OSError):  # a container's user may have no name
        login = getpass.getuser()
        word = re.compile(rf"\b{re.escape(login)}\b")
        if login not in _NOBODY and any(word.search(text.decode(errors="replace")) for text in texts):
            yield f"your code, suite or note holds your user name, '{login}'. Search the pack for it."
