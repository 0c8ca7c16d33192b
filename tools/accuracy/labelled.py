"""Findings on real projects, and the share of them that is worth fixing."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from . import markdown
from .bench import Bench
from .build import WITH_NOTES
from .draw import draw
from .findings import Finding, without_notes
from .lists import LABELS, LANGUAGES, ON_PURPOSE, Lists, Project

PER_PROJECT = 12  # so that no project with many findings decides the figure
COLUMNS = ["Labelled", "Worth fixing", "Real", "Small", "Harmless", "Wrong"]

Findings = dict[Project, list[Finding]]


class Drawn(NamedTuple):
    project: Project
    finding: Finding
    label: str | None


def measure(bench: Bench) -> Findings:
    """The errors and warnings of a default run on each project, and then its notes."""
    findings = {}
    for project in bench.lists.projects:
        with bench.step("findings", project.repo):
            tree = bench.trees.export(project.repo, project.commit)
            # Asking for notes may change the other findings, so those need a run of their own.
            notes = [each for each in bench.build.check(tree, WITH_NOTES) if each.is_note]
            findings[project] = bench.build.check(tree) + notes
    return findings


def label_of(lists: Lists, project: Project, finding: Finding) -> str | None:
    return lists.labels.get((project.repo, project.commit, finding.place))


def draw_findings(lists: Lists, project: Project, findings: list[Finding]) -> list[Drawn]:
    every = [Drawn(project, f, label_of(lists, project, f)) for f in without_notes(findings)]
    counted = [each for each in every if each.label != ON_PURPOSE]
    return draw(counted, PER_PROJECT, lambda each: " ".join([project.repo, *each.finding.place]))


def cells(drawn: list[Drawn]) -> list[object]:
    counts = Counter(each.label for each in drawn if each.label)
    real, small, harmless, wrong = (counts[label] for label in LABELS)
    total = counts.total()
    shares = [markdown.share(count, total) for count in (real + small, real, wrong)]
    return [total, shares[0], shares[1], small, harmless, shares[2]]


def report(lists: Lists, findings: Findings) -> Iterator[str]:
    yield "### Labelled findings"
    drawn = [each for item in findings.items() for each in draw_findings(lists, *item)]
    labelled = [each for each in drawn if each.label]

    rows: list[list[object]] = []
    for language, name in LANGUAGES.items():
        for tuned, use in (True, "used for tuning"), (False, "others"):
            projects = [p for p in findings if (p.language, p.tuned) == (language, tuned)]
            count = sum(len(without_notes(findings[project])) for project in projects)
            own = [each for each in labelled if each.project in projects]
            if projects:
                rows.append([f"{name}, {use}", len(projects), count, *cells(own)])
    count = sum(len(without_notes(each)) for each in findings.values())
    rows.append([f"**{cell}**" for cell in ("All", len(findings), count, *cells(labelled))])
    yield markdown.table(["Projects", "Number", "Findings", *COLUMNS], rows)

    rows = []
    for rule in sorted({each.finding.rule for each in labelled}):
        rows.append([f"`{rule}`", *cells([e for e in labelled if e.finding.rule == rule])])
    if errors := [each for each in labelled if each.finding.json["severity"] == "error"]:
        rows.append(["The errors among them", *cells(errors)])
    if rows:
        yield markdown.table(["Rule", *COLUMNS], rows)

    if unlabelled := [each for each in drawn if not each.label]:
        yield (
            f"Drawn, but without a label and so not counted: {len(unlabelled)}. "
            "Read each, put its label and the reason in place of the `?` and the message, "
            "and add the line to `labels.tsv`."
        )
        yield markdown.listing(
            "\t".join([project.repo, project.commit, *finding.place, "?", finding.json["message"]])
            for project, finding, _ in unlabelled
        )
