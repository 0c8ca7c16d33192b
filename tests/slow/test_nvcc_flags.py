"""A compile command gives oomlint the macros and headers that it gives `nvcc -E`.

Usage: test_nvcc_flags.py OOMLINT NVCC
"""

import json
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

OOMLINT, NVCC = sys.argv.pop(1), sys.argv.pop(1)
CONDITIONS = {
    "a": "defined A",
    "b": "defined B",
    "a_is_1": "A + 0 == 1",
    "a_is_2": "A + 0 == 2",
    "sum_is_3": "defined SUM\n#if SUM(1, 2) == 3",
    "pair": "defined PAIR\n#if SECOND(PAIR) == 2",
    "first_folder": "WHERE == 1",
    "second_folder": "WHERE == 2",
    "spaced_folder": "WHERE == 3",
    "extra": "defined EXTRA",
}
HEAD = """#define SECOND(pair) PICK(pair)
#define PICK(a, b) b
#if __has_include("where")
#include "where"
#endif
#if __has_include("extra")
#include "extra"
#endif
"""
SOURCE = HEAD + "".join(
    f"#if {test}\nvoid f_{name}() {{ void *seen_{name}; cudaMalloc(&seen_{name}, 8); }}\n"
    + "#endif\n" * (1 + test.count("#if"))
    for name, test in CONDITIONS.items()
)
FILES = {
    "main.cu": SOURCE,
    "one/where": "#define WHERE 1\n",
    "two/where": "#define WHERE 2\n",
    "two/extra": "#define EXTRA\n",
    "two/b.h": "#define B\n",
    "my headers/where": "#define WHERE 3\n",
    "a.h": "#define A 2\n",
    "a.rsp": "-DA=2\n",
    "b.rsp": '-DB\r\n-I"my headers"\r\n',
    "host.rsp": "-Xcompiler -DA=2,-DB",
    "outer.rsp": "-Ione --options-file a.rsp",
}
COMMANDS = r"""
-DA
-D A=2
-D=A
-DA,B
-DA=2,B
--define-macro A=2
--define-macro=A,B
'-DSUM(a\,b)=a+b'
'-DPAIR=1\,2'
-DA -UA -DB
-UA -DA -DB
-DA,B -U A,C
-DA,B --undefine-macro=B
-DA=1 -DA=2
-Ione -Itwo
-I two -I one
-Ione,two
-I=two
--include-path two,one
-I"my headers"
-isystem one
-isystem=two
-isystem one -Itwo
-Ione -isystem one -Itwo
--system-include one,two
-include a.h
-include a.h,two/b.h
--pre-include=a.h
-Itwo -include b.h
-Xcompiler -DA
-Xcompiler=-DA=2,-DB
-Xcompiler "-DA -Itwo"
--compiler-options '-fPIC -include a.h'
-Xcompiler -Ione -Itwo
-Xcompiler -DA=1 -DA=2
-DA=2 -Xcompiler -DA=1
-DA,B -Xcompiler -UA
-Xcompiler -iquote,two -Ione
-Xcompiler -idirafter,one
-Xcompiler -imacros,a.h
-Xcompiler -Wp\\,-DA
-optf a.rsp
-optf a.rsp,b.rsp
--options-file=b.rsp
-optf host.rsp
-optf outer.rsp
-Xcompiler @a.rsp
-Xptxas -DA -DB
-Xlinker -Ione -DB
-O2 -gencode arch=compute_80,code=sm_80 -std=c++17 -DB
""".strip().splitlines()


class NvccFlags(unittest.TestCase):
    def test_the_same_code_is_seen(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / ".git").mkdir()
        for name, text in FILES.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)

        def seen(command, **options):
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, **options)
            self.assertEqual(ran.returncode, 0, ran.stderr)
            return set(re.findall(r"seen_(\w+)", ran.stdout))

        check = [OOMLINT, "check", "--no-cache", "--exit-zero", "--strict", "--min-severity=note"]
        for flags in COMMANDS:
            with self.subTest(flags):
                command = f"{NVCC} {flags} -E main.cu"
                entry = {"directory": str(folder), "file": "main.cu", "command": command}
                (folder / "compile_commands.json").write_text(json.dumps([entry]))
                expected = seen(command, shell=True)
                self.assertTrue(expected)
                self.assertEqual(seen([*check, "--output-format=concise", "main.cu"]), expected)


unittest.main()
