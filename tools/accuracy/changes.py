"""What one run adds to another, and what it removes."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from . import markdown
from .findings import Finding
from .labelled import label_of
from .lists import Lists, Project
from .recall import FOUND
from .runs import Run


class Change(NamedTuple):
    sign: str  # "+" for added, "-" for removed, "~" for altered
    project: Project
    finding: Finding
    remark: str = ""


def is_kept(old: object, new: object) -> bool:
    """Whether the two are equal, apart from keys that only the new one has."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(key in new and is_kept(value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(is_kept, old, new))
    return old == new


def compare(project: Project, before: list[Finding], after: list[Finding]) -> Iterator[Change]:
    """A finding with the same line and rule is altered, unless only one of the two is a note."""
    gone = [finding for finding in before if finding not in after]
    for new in (finding for finding in after if finding not in before):
        old = next((f for f in gone if (f.place, f.is_note) == (new.place, new.is_note)), None)
        if old is None:
            yield Change("+", project, new)
            continue
        gone.remove(old)
        if keys := [key for key in old.json if not is_kept(old.json[key], new.json.get(key))]:
            yield Change("~", project, new, f"other {', '.join(keys)}")
    for old in gone:
        yield Change("-", project, old)


def listing(changes: list[Change]) -> str:
    lines = (
        f"{sign} {project.repo} {finding}" + (f" ({remark})" if remark else "")
        for sign, project, finding, remark in changes
    )
    return markdown.listing(lines, "diff")


def report(lists: Lists, before: Run, after: Run) -> Iterator[str]:
    yield "### What the change adds and removes"
    yield from report_bugs(before, after)
    yield from report_findings(lists, before, after)


def report_bugs(before: Run, after: Run) -> Iterator[str]:
    for part, verdicts in after.verdicts.items():
        old = before.verdicts.get(part, {})
        common = [name for name in verdicts if name in old]
        gained = [name for name in common if verdicts[name] == FOUND != old[name]]
        lost = [name for name in common if old[name] == FOUND != verdicts[name]]
        yield f"Of {len(common)} {part} bugs in both runs: {len(gained)} gained, {len(lost)} lost."
        if lines := [f"+ {name}" for name in gained] + [f"- {name}" for name in lost]:
            yield markdown.listing(lines, "diff")


def report_findings(lists: Lists, before: Run, after: Run) -> Iterator[str]:
    if not after.findings:
        return
    common = [project for project in after.findings if project in before.findings]
    changes = [c for p in common for c in compare(p, before.findings[p], after.findings[p])]
    differing = len({change.project for change in changes})
    yield f"Of {len(common)} projects in both runs: {differing} with other findings."
    if not changes:
        return
    counts: Counter[tuple[str, str]] = Counter()
    for index, (sign, project, finding, remark) in enumerate(changes):
        label = label_of(lists, project, finding)
        counts["notes" if finding.is_note else label or "unlabelled", sign] += 1
        changes[index] = Change(sign, project, finding, "; ".join(filter(None, [label, remark])))
    groups = sorted({group for group, _ in counts})
    rows = ([group, *(counts[group, sign] for sign in "+-~")] for group in groups)
    yield markdown.table(["Findings", "Added", "Removed", "Altered"], rows)
    yield listing(changes)
