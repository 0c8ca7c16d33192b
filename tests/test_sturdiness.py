"""Extreme files get a result or a refusal, and the run goes on.

Usage: test_sturdiness.py OOMLINT
"""

import os
import random
import resource
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

OOMLINT = sys.argv.pop(1)
GOOD = Path(__file__).parent / "examples/train.py"
TORCH = "import torch\n"
NET = TORCH + "net = torch.nn.Linear(8, 8)\n"
RING = (
    "import torch\nfrom b import *\nclass A(B, torch.nn.Module):\n  def f(s, x): return s.f(g(x))\n"
)
BOMB = "#define A0 1 +\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))
NOTHING = BOMB.replace("1 +", "", 1)
FORTY_DEEP = "D(" * 40 + "x" + ")" * 40
TEMPLATES = """template <int N, class T> struct A { A<N - 1, T *> a; A<N - 1, T[2]> b; };
template <class T> struct A<0, T> {};
A<40, char> all;
"""
DOUBLING = "".join(
    f"#if __INCLUDE_LEVEL__ == {n}\n#include __FILE__\n#include __FILE__\n#endif\n"
    for n in range(40)
)

# The text of each file, and the cause that is given for it, if there must be one. With None,
# there must be none.
CASES = {
    "brackets.py": (lambda: TORCH + "x = " + "(" * 10_000 + "1" + ")" * 10_000, "nested"),
    "chain.py": (lambda: TORCH + "x = 1" + " + f(1)" * 10_000, ""),
    "long_sum.py": (lambda: TORCH + "x = 1" + " + f(1)" * 100_000, None),
    "targets.py": (lambda: TORCH + "a," * 100_000 + "= f()", None),
    "managers.py": (lambda: TORCH + "with " + "a, " * 100_000 + "b: pass", "nested"),
    "passes.py": (lambda: NET + "x = 1" + " + net(a)" * 100_000, "too complex"),
    "repeated.py": (lambda: NET + "a = net(a)\n" * 20_000, "too complex"),
    "variables.py": (
        lambda: NET + "".join(f"a{n} = net(b)\n" for n in range(20_000)),
        "too complex",
    ),
    "scope.py": (lambda: TORCH + "".join(f"a{n} = f()\n" for n in range(100_000)), None),
    "parameters.py": (
        lambda: NET + "def f(" + "".join(f"a{n}=1, " for n in range(100_000)) + "): net(a1)\nf()",
        None,
    ),
    "errors.py": (lambda: TORCH + "f(\n" * 100_000, "1,000 syntax errors"),
    "indented.py": (
        lambda: TORCH + "".join(" " * n + "if x:\n" for n in range(600)) + " " * 600 + "'s'",
        "indent",
    ),
    "comments.py": (lambda: TORCH + "def f():\n  a()\n" + "  # words\n" * 100_000 + "  b()\n", ""),
    "line.py": (lambda: "x = '" + "a" * 50_000_000 + "'", "larger than"),
    "large.ipynb": (lambda: '{"cells": [], "x": "' + "a" * 200_000_000 + '"}', "larger than"),
    "deep.ipynb": (lambda: '{"cells": [], "x": ' + "[" * 1_000_000, "notebook"),
    "junk.py": (lambda: TORCH + random.Random(1).randbytes(100_000).decode("latin-1"), "NUL"),
    "noise.py": (
        lambda: TORCH + "".join(random.Random(1).choices("()[]:=,. \nab'", k=100_000)),
        "analysed",
    ),
    "a.py": (lambda: RING + "def g(x): return A()(g(x)).f(x)\nA().f(1).backward()\n", ""),
    "b.py": (lambda: "from a import *\nclass B(A): pass\n", ""),
    "branches.py": (
        lambda: TORCH + "def f(n, x):\n" + "  if x.a: x = n(x)\n" * 1000 + "  x.backward()",
        "",
    ),
    "branches.cu": (
        lambda: (
            "void f(int x) {"
            + "void *p; {if (g(x)) cudaMalloc(&p, 1); else free(p);}{" * 200
            + "}" * 201
        ),
        "",
    ),
    "ladder.c": (
        lambda: (
            "void f() { char *p = malloc(1);"
            + "if (g()) { free(p); return; }" * 1000
            + "free(p); }"
        ),
        "",
    ),
    "brackets.cpp": (lambda: "int x = " + "(" * 10_000 + "1" + ")" * 10_000 + ";", "analysed"),
    "sum.cpp": (lambda: "int f(int a) { return 1" + " + a" * 100_000 + "; }", "nested"),
    "list.cpp": (lambda: "void f() { int x[] = {" + "g(1), " * 100_000 + "}; }", None),
    "macros.cpp": (lambda: BOMB + "int x = A40 1;", "expand"),
    "nothing.cpp": (lambda: NOTHING + "int x = A40 1;", "expand"),
    "condition.cpp": (lambda: BOMB + "#if A40 1\n#endif\n", "expand"),
    "arguments.cpp": (lambda: f"#define D(a) a + a\nint y = {FORTY_DEEP};", "expand"),
    "pasting.cpp": (
        lambda: f"#define P(a) a##a\n#define D(a) P(a)\nint {FORTY_DEEP};",
        "expand",
    ),
    "templates.cpp": (lambda: TEMPLATES, "expand"),
    "includes.cpp": (lambda: DOUBLING, "expand"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (300, 300))


class Sturdiness(unittest.TestCase):
    def test_extreme_files(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, (make, _) in CASES.items():
            (folder / name).write_text(make())
        os.mkfifo(folder / "pipe.py")
        shutil.copy(GOOD, folder)
        command = [OOMLINT, "check", "--no-cache", "--output-format=concise"]
        ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, preexec_fn=cap)
        self.assertEqual(ran.returncode, 1, ran.stderr)
        self.assertIn("train.py:20:9: warning[retained-graph]", ran.stdout)
        for name, (_, cause) in (CASES | {"pipe.py": (None, "not a regular file")}).items():
            with self.subTest(name):
                if cause:
                    self.assertRegex(ran.stderr, f" {name}:.*{cause}")
                if cause is None:
                    self.assertNotIn(f" {name}:", ran.stderr)

    def test_a_file_that_exhausts_memory_costs_only_itself(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        loop = "(d, t):\n for x in d:\n  a = net(x)\n  a.backward()\n  t += a\n"
        functions = "".join(f"def f{n}{loop}" for n in range(80_000))
        line = "x = a" + "+a" * 2_000_000
        shutil.copy(GOOD, folder)
        command = [OOMLINT, "check", "--no-cache", "--output-format=concise", "-j1"]
        # Memory runs out in another phase under each.
        for code, megabytes in (functions, 100), (functions, 400), (functions, 700), (line, 400):
            with self.subTest(code=code[:9], megabytes=megabytes):
                (folder / "large.py").write_text(NET + code)
                limit = ["prlimit", f"--data={megabytes << 20}"]
                ran = subprocess.run(limit + command, cwd=folder, capture_output=True, text=True)
                self.assertEqual(ran.returncode, 1, ran.stderr)
                self.assertIn("train.py:20:9: warning[retained-graph]", ran.stdout)
                self.assertRegex(ran.stderr, " large.py:.*not enough memory")


unittest.main()
