"""What every part of the benchmark works with, and the record of what it could not measure."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from . import markdown
from .build import Build, RunFailed
from .lists import Lists
from .trees import Trees, Unavailable


@dataclass(frozen=True)
class Bench:
    build: Build
    trees: Trees
    lists: Lists
    missing: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)

    @contextmanager
    def step(self, part: str, repo: str) -> Iterator[None]:
        """Shows progress, and skips the rest of the block if a clone is missing or a run fails."""
        on_terminal = sys.stderr.isatty()
        if on_terminal:
            print(f"{part}: {repo}", end="\r", file=sys.stderr, flush=True)
        try:
            yield
        except Unavailable as error:
            self.missing.add(str(error))
        except RunFailed as error:
            self.failed.add(str(error))
        finally:
            if on_terminal:
                print("\x1b[K", end="", file=sys.stderr, flush=True)

    def report_gaps(self) -> Iterator[str]:
        if self.missing:
            yield "### Missing, and left out of all counts"
            yield markdown.listing(sorted(self.missing))
        if self.failed:
            yield "### Runs that failed"
            yield markdown.listing(sorted(self.failed))
