"""Times oomlint beside Ruff and torch-preflight on pinned packages or on folders."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
WORK = ROOT / "build/bench"
PACKAGES = ["torch==2.13.0", "transformers==4.57.3", "lightning==2.6.6", "ray==2.61.0"]
PEER = "torch-preflight==0.5.0"
OOMLINT = [str(ROOT / "build/bin/oomlint"), "check", "--isolated", "--exit-zero"]
RUFF = [str(ROOT / "build/venv/bin/ruff"), "check", "--isolated", "--exit-zero", "--no-cache"]
COLD = [*OOMLINT, "--no-cache"]
SAMPLE = 25  # files that are edited, or checked alone
GOAL = 0.25  # for those, of Ruff's time for the whole tree


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def measure(command: list[str], folder: Path) -> Cost:
    environment = os.environ | {"OOMLINT_CACHE_DIR": str(folder.parent / "cache")}
    quiet = subprocess.DEVNULL
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, env=environment, stdout=quiet, stderr=quiet)
    _, status, used = os.wait4(child.pid, 0)
    wall = time.perf_counter() - start
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode not in (0, 1):
        sys.exit(f"{' '.join(command)} exited with {child.returncode}")
    return Cost(wall, used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)


def median(costs: Iterable[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def download(package: str) -> Path:
    folder = WORK / package.replace("==", "-")
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            pip = [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", scratch]
            subprocess.run([*pip, package], check=True)
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                sources = [name for name in wheel.namelist() if name.endswith(".py")]
                wheel.extractall(f"{scratch}/files", sources)
            Path(scratch, "files").rename(folder)
    return folder


def install_peer() -> list[str]:
    program = WORK / "peer/bin/torch-preflight"
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", WORK / "peer"], check=True)
        subprocess.run([WORK / "peer/bin/pip", "install", "-q", PEER], check=True)
    return [str(program), "check", "."]


def copy_project(source: Path, target: Path) -> list[Path]:
    """The benchmark edits files, so it works on a copy."""
    (target / ".git").mkdir(parents=True)
    for file in filter(Path.is_file, source.rglob("*.py")):
        copy = target / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    return sorted(filter(Path.is_file, target.rglob("*.py")))


def compare(tree: Path, files: list[Path], runs: int, peer: list[str] | None) -> list[str]:
    def edited(file: Path) -> Cost:
        with file.open("a") as text:
            text.write("\nedited = 1\n")
        return measure(OOMLINT, tree)

    def spread(costs: list[Cost]) -> str:
        ratios = [cost.wall / ruff.wall for cost in costs]
        within = f"{sum(ratio <= GOAL for ratio in ratios)} of {len(ratios)}"
        return f"{statistics.median(ratios):.2f} ×, {max(ratios):.2f} ×, {within}"

    # They take turns, since the machine's speed may drift.
    commands = RUFF, [*COLD, "-j2"], [*COLD, "-j1"]
    rounds = [[measure(command, tree) for command in commands] for _ in range(runs)]
    ruff, two, one = map(median, zip(*rounds, strict=True))
    # What one file costs depends on who imports it, so they are taken from all over the tree.
    sample = [files[len(files) * (2 * part + 1) // (2 * SAMPLE)] for part in range(SAMPLE)]
    alone = [measure([*COLD, str(file)], tree) for file in sample]
    measure(OOMLINT, tree)
    return [
        f"{len(files):,}",
        f"{ruff.cpu:.2f} s",
        f"{two.cpu / ruff.cpu:.1f} ×",
        f"{measure(peer, tree).cpu / ruff.cpu:.0f} ×" if peer else "",
        spread([edited(file) for file in sample]),
        spread(alone),
        f"{one.wall / two.wall:.2f} ×",
        f"{two.megabytes:.0f} MB",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="the default is the pinned packages")
    parser.add_argument("--runs", type=int, default=3, help="the median of these is shown")
    parser.add_argument("--no-peer", action="store_true", help="leave out the slow torch-preflight")
    args = parser.parse_args()

    WORK.mkdir(parents=True, exist_ok=True)
    folders = args.folders or [download(package) for package in PACKAGES]
    for folder in folders:
        if not any(folder.rglob("*.py")):
            sys.exit(f"{folder}: no Python files found")
    peer = None if args.no_peer else install_peer()
    print("| Tree | Files | Ruff's CPU | oomlint | torch-preflight ", end="")
    print("| Cached, one edited | One file | Two threads | Memory |\n" + "|---" * 9 + "|")
    for folder in folders:
        with tempfile.TemporaryDirectory(dir=WORK) as scratch:
            tree = Path(scratch, "tree")
            cells = compare(tree, copy_project(folder, tree), args.runs, peer)
        print(f"| {folder.resolve().name} | {' | '.join(cells)} |", flush=True)
    print(f"\nFor one file: the median, the worst, and how many are within {GOAL} ×.")


if __name__ == "__main__":
    main()
