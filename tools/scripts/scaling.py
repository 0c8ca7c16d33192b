"""Shows what ten times the input costs `oomlint check`, for each way in which an input can grow."""

import argparse
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
MEMORY_CAP = 4 << 30
NET = "import torch\nnet = torch.nn.Linear(8, 8)\n"
LOOP = "total@ = 0\nfor x in data:\n  loss = net(x).sum()\n  loss.backward()\n  total@ += loss\n"
TRAIN = "def train@(data):\n" + "".join(f"  {line}\n" for line in LOOP.splitlines())
MODULE = "class Net@(torch.nn.Module):\n  def forward(self, x):\n    return self.layer(x)\n"
LEAK = "int run@(int n) {\n  void *p;\n  cudaMalloc(&p, n);\n  if (n > 9) return 1;\n"
LEAK += "  cudaFree(p);\n  return 0;\n}\n"

Tree = dict[str, str]


class Shape(NamedTuple):
    larger_count: int
    make: Callable[[int], Tree]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    warning: str


def numbered(part: str, count: int) -> list[str]:
    return [part.replace("@", str(number)) for number in range(count)]


def file(count: int, head: str, part: str, tail: str = "", name: str = "a.py") -> Shape:
    head = NET + head if name == "a.py" else head
    return Shape(count, lambda n: {name: head + "".join(numbered(part, n)) + tail + "\n"})


def notebook(count: int, cell: str) -> Shape:
    def make(n: int) -> Tree:
        cells = [{"cell_type": "code", "source": text} for text in [NET, *numbered(cell, n)]]
        return {"a.ipynb": json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1)}

    return Shape(count, make)


def files(count: int, name: str, text: Callable[[int], str]) -> Shape:
    return Shape(count, lambda n: {name.format(i): text(i).replace("@", str(i)) for i in range(n)})


def copies(test: Path) -> Shape:
    """One file of a rule's main cases, again and again under other names."""
    text = test.read_text().replace("@", "\0")
    if test.suffix == ".py":
        names = re.findall(r"^(?:def|class) (\w+)", text, re.MULTILINE)
        text = re.sub(rf"\b({'|'.join(names)})\b", r"\1_@", text) if names else text
    else:
        text = f"namespace copy@ {{\n{text}}}\n"
    name = "a.py" if test.suffix == ".py" else "a.cu"
    return Shape(300, lambda n: {name: "".join(numbered(text, n)).replace("\0", "@")})


SHAPES = {
    "line: sum": file(100_000, "x = 1", " + a@"),
    "line: sum of calls": file(100_000, "x = 1", " + torch.sin(a) * b[0]"),
    "line: sum of losses": file(100_000, "v = net(x)\nv.backward()\nt = v", " + v"),
    "line: list": file(100_000, "x = [", "f(@), ", "]"),
    "line: dict": file(100_000, "x = {", "'k@': a, ", "}"),
    "line: arguments": file(100_000, "f(", "k@=a, ", ")"),
    "line: parameters": file(100_000, "def f(", "k@=1, ", "):\n  net(k1)\nf()"),
    "line: statements": file(100_000, "", "a@ = f(@); "),
    "line: f-string": file(100_000, "x = f'", "{a} ", "'"),
    "line: targets": file(100_000, "", "a@, ", "= f()"),
    "line: imports": file(100_000, "from m import a", ", a@"),
    "line: C++ list": file(100_000, "void f() { int x[] = {", "g(@), ", "}; }", "a.cu"),
    "line: C++ sum": file(100_000, "int f(int a) { return 1", " + a", "; }", "a.cu"),
    "file: variables": file(100_000, "", "a@ = f(@)\n"),
    "file: branches": file(20_000, "", "if c@:\n  a@ = f()\n"),
    "file: plain loops": file(20_000, "", "for x in data:\n  a@ = f(x)\n  print(a@)\n"),
    "file: training loops": file(2_000, "", LOOP),
    "file: functions": file(20_000, "", TRAIN),
    "file: called functions": file(2_000, "", TRAIN + "train@(data)\n"),
    "file: classes": file(20_000, "", MODULE),
    "file: methods": file(20_000, "class A:\n", "  def m@(self, x):\n    self.a@ = net(x)\n"),
    "file: syntax error": file(100_000, "a = = 1\n", "a@ = f(@)\n"),
    "file: C++ functions": file(20_000, "", LEAK, name="a.cu"),
    "file: C++ variables": file(20_000, "void f() {\n", "int a@ = g(@);\n", "}", "a.cu"),
    "file: C++ blocks": file(
        2_000, "void f() {\n", "void *a@ = malloc(8); free(a@);\n", "}", "a.c"
    ),
    "cells: plain": notebook(20_000, "!ls\na@ = f(@)\nprint(a@)"),
    "cells: training loops": notebook(2_000, LOOP),
    "cells: functions": notebook(10_000, TRAIN),
    "files: apart": files(10_000, "m{}.py", lambda _: NET + TRAIN),
    "files: importing": files(10_000, "m{}.py", lambda i: f"import m{i // 2}\n" + NET + TRAIN),
    "files: C++": files(300, "m{}.cu", lambda _: LEAK),
} | {
    f"rule: {test.parent.name}{test.suffix}": copies(test)
    for test in sorted(ROOT.glob("tests/lit/rules/*/basics.*"))
}


def measure(oomlint: str, tree: Tree, runs: int) -> Cost:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    def once(folder: str) -> Cost:
        # A child of this process would start with this one's peak.
        command = [
            "time",
            "--format=%M",
            oomlint,
            "check",
            "--no-cache",
            "--exit-zero",
            "-j1",
            "-o",
            os.devnull,
        ]
        with subprocess.Popen(
            command, cwd=folder, stderr=subprocess.PIPE, text=True, preexec_fn=cap
        ) as child:
            said = list(child.stderr or ())
            _, status, used = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode:
            sys.exit(f"oomlint exited with {child.returncode}")
        warnings = [line for line in said if line.startswith("warning")]
        cause = warnings[-1].rpartition(": ")[2].strip() if warnings else ""
        return Cost(used.ru_utime + used.ru_stime, int(said[-1]) / 1000, cause)

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, ".git").mkdir()
        for name, text in tree.items():
            Path(folder, name).write_text(text)
        return min(once(folder) for _ in range(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", help="only the shapes whose names start so")
    parser.add_argument("--oomlint", default=str(ROOT / "build/bin/oomlint"))
    parser.add_argument("--runs", type=int, default=3, help="the quickest of these is shown")
    args = parser.parse_args()
    print("| Shape | Count | CPU time | Of a tenth's | Memory | Of a tenth's | Warning |")
    print("|---" * 7 + "|")
    for name, (count, make) in SHAPES.items():
        if args.shapes and not name.startswith(tuple(args.shapes)):
            continue
        small, large = (measure(args.oomlint, make(n), args.runs) for n in (count // 10, count))
        print(
            f"| {name} | {count:,} | {large.seconds:.2f} s | {large.seconds / small.seconds:.1f} × "
            f"| {large.megabytes:.0f} MB | {large.megabytes / small.megabytes:.1f} × "
            f"| {large.warning} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
