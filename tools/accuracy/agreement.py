"""Checks that the findings do not depend on how oomlint is run."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from . import markdown
from .bench import Bench
from .build import WITH_NOTES
from .changes import Change, compare, listing
from .draw import draw
from .findings import Finding, without_notes
from .lists import Project
from .trees import NATIVE, PYTHON, files_of

QUIET_FILES = 5  # checked alone in each project, beside all those that have a finding


class Pair(NamedTuple):
    """What the default run leads one to expect of another way to run, and what that gave."""

    project: Project
    way: str
    expected: list[Finding]
    actual: list[Finding]


def measure(bench: Bench, every_file: bool) -> list[Pair]:
    pairs: list[Pair] = []
    for project in bench.lists.projects:
        with bench.step("agreement", project.repo):
            tree = bench.trees.export(project.repo, project.commit)
            pairs += list(run_each_way(bench, project, tree, every_file))
    return pairs


def run_each_way(bench: Bench, project: Project, tree: Path, every_file: bool) -> Iterator[Pair]:
    check = bench.build.check
    default = check(tree)
    unfiltered = check(tree, "--no-prefilter")
    yield Pair(project, "`--no-prefilter`", default, unfiltered)
    yield Pair(project, "With notes shown", default, without_notes(check(tree, WITH_NOTES)))
    with bench.trees.scratch() as cache:
        for way in "An empty cache", "A warm cache":
            yield Pair(project, way, default, check(tree, cache=cache))

    paths = {finding.path for finding in default + unfiltered}
    quiet = set(files_of(tree, PYTHON + NATIVE)) - paths
    paths.update(draw(quiet, None if every_file else QUIET_FILES, str))
    expected: list[Finding] = []
    alone: list[Finding] = []
    for path in sorted(paths):
        # A run on a source file also reports on its headers, which get a run of their own.
        expected += (each for each in default if each.path == path)
        alone += (each for each in check(tree, "--", path) if each.path == path)
    yield Pair(project, "Single files", expected, alone)


def report(pairs: list[Pair]) -> Iterator[str]:
    yield "### Agreement"
    rows = []
    differences: dict[str, list[Change]] = {}
    for way in dict.fromkeys(pair.way for pair in pairs):
        own = [pair for pair in pairs if pair.way == way]
        same = sum(pair.expected == pair.actual for pair in own)
        changes = [c for pair in own for c in compare(pair.project, pair.expected, pair.actual)]
        signs = [change.sign for change in changes]
        rows.append([way, len(own), same, *map(signs.count, "+-~")])
        differences[way] = changes
    header = ["Beside the default run", "Projects", "Same JSON"]
    yield markdown.table([*header, "Findings added", "Removed", "Altered"], rows)
    for way, changes in differences.items():
        if changes:
            yield f"{way}:"
            yield listing(changes)
