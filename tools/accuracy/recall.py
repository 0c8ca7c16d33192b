"""The outcome for one known bug, and the table of how many were found."""

from collections.abc import Iterator
from dataclasses import dataclass

from . import markdown
from .lists import LANGUAGES

FOUND = "found"
MISSED = "missed"
STILL_REPORTED = "still reported"  # before its fix, and after it too
FAILED = "run failed"


@dataclass
class Outcome:
    name: str  # the same in every run, so that runs can be compared
    repo: str
    language: str
    kind: str
    verdict: str = FAILED


def report(
    title: str, kind_header: str, outcomes: list[Outcome], tuned: set[str], list_misses: bool
) -> Iterator[str]:
    """A row for each kind of bug, with the projects that were used for tuning apart."""
    yield f"### {title}"
    if not outcomes:
        yield "None was measured."
        return
    headers = {True: "Found, in tuning projects", False: "Found, in other projects"}
    columns = [each for each in headers if any((o.repo in tuned) == each for o in outcomes)]

    def cells(some: list[Outcome]) -> Iterator[str]:
        for column in columns:
            verdicts = [each.verdict for each in some if (each.repo in tuned) == column]
            yield markdown.out_of(verdicts.count(FOUND), len(verdicts))

    rows = []
    for language, name in LANGUAGES.items():
        own = [each for each in outcomes if each.language == language]
        for kind in sorted({each.kind for each in own}):
            rows.append([kind, *cells([each for each in own if each.kind == kind])])
        if own:
            rows.append([f"**{name}**", *(cell and f"**{cell}**" for cell in cells(own))])
    yield markdown.table([kind_header, *(headers[each] for each in columns)], rows)
    misses = [f"{each.verdict}: {each.name}" for each in outcomes if each.verdict != FOUND]
    if list_misses and misses:
        yield markdown.listing(misses)
