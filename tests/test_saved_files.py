"""Files as people save them give the same findings. Usage: test_saved_files.py OOMLINT"""

import json
import resource
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

OOMLINT = sys.argv.pop(1)
PYTHON = """# coding: {}
import torch
def train(net: torch.nn.Linear, data, {name}=[]):
    for x in data:
        loss = net(x).sum()
        loss.backward()
        print("{name}"); {name}.append(loss)
train(torch.nn.Linear(1, 1), torch.rand(9, 1))
"""
CUDA = """// é
int run(int n) {
    float *p; /* é */ cudaMalloc(&p, n);
    return 0;
}
"""
LAYOUTS = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final newline": str.rstrip,
}


class SavedFiles(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def run_check(self, *arguments, given=None):
        command = [OOMLINT, "check", "--output-format=json", *arguments]
        return subprocess.run(command, cwd=self.folder, input=given, capture_output=True)

    def positions(self, *arguments, given=None):
        run = self.run_check("--strict", *arguments, given=given)
        self.assertEqual(run.returncode, 1, run.stderr)
        return [(f["location"]["row"], f["location"]["column"]) for f in json.loads(run.stdout)]

    def test_python_is_checked_and_fixed_in_its_own_encoding(self):
        file = self.folder / "mes données.py"
        # The second byte of this Japanese character is a backslash.
        for codec, name in [
            ("utf-8-sig", "é"),
            ("latin-1", "é"),
            ("shift_jis", "表"),
            ("gbk", "表"),
        ]:
            for layout, arrange in LAYOUTS.items():
                with self.subTest(codec=codec, layout=layout):
                    text = arrange(PYTHON.format(codec, name=name))
                    file.write_bytes(text.encode(codec))
                    self.assertEqual(self.positions(), [(7, 21)])
                    self.run_check("--fix")
                    fixed = text.replace("(loss)", "(loss.detach())")
                    self.assertEqual(file.read_bytes(), fixed.encode(codec))

    def test_cuda(self):
        for codec in ["utf-8", "utf-8-sig", "utf-16", "latin-1"]:
            for layout, arrange in LAYOUTS.items():
                with self.subTest(codec=codec, layout=layout):
                    (self.folder / "à b.cu").write_bytes(arrange(CUDA).encode(codec))
                    self.assertEqual(self.positions(), [(3, 23)])

    def test_utf16_is_included_and_fixed(self):
        for codec in "utf-16-le", "utf-16-be":
            with self.subTest(codec):
                header = "\ufeff#define TAKE(p, n) cudaMalloc(&p, n)\n"
                (self.folder / "take.h").write_bytes(header.encode(codec))
                source = '#include "take.h"\n' + CUDA.replace("cudaMalloc(&p", "TAKE(p")
                (self.folder / "a.cu").write_text(source)
                self.assertEqual([row for row, _ in self.positions("a.cu")], [4])
                file, text = self.folder / "b.cu", "\ufeff" + CUDA
                file.write_bytes(text.encode(codec))
                self.run_check("--fix", "--unsafe-fixes", "b.cu")
                fixed = text.replace("    return", "    cudaFree(p);\n    return")
                self.assertEqual(file.read_bytes(), fixed.encode(codec))

    def test_a_config_in_utf16_is_named(self):
        (self.folder / "a.py").touch()
        (self.folder / "pyproject.toml").write_text("[tool.oomlint]\n", "utf-16")
        run = self.run_check()
        self.assertEqual(run.returncode, 2)
        self.assertIn(b"pyproject.toml: it is UTF-16", run.stderr)

    def test_a_compile_database_from_another_folder_with_an_options_file(self):
        (self.folder / "a.cu").write_text(f"#ifdef WANTED\n{CUDA}#endif\n")
        entry = {"directory": "/built/here", "file": "a.cu", "command": "nvcc -optf flags a.cu"}
        (self.folder / "compile_commands.json").write_text(json.dumps([entry]))
        self.assertIn(b"flags, which is missing", self.run_check().stderr)
        for codec in "utf-8", "utf-8-sig", "utf-16":
            with self.subTest(codec):
                (self.folder / "flags").write_text("-DWANTED\r\n", codec)
                self.assertEqual(self.positions(), [(4, 23)])

    def test_patch_applies_the_diff_of_a_name_with_a_blank(self):
        file, text = self.folder / "my net.py", PYTHON.format("utf-8", name="é")
        file.write_text(text)
        diff = subprocess.run([OOMLINT, "check", "--diff"], cwd=self.folder, capture_output=True)
        subprocess.run(["patch", "-p0"], cwd=self.folder, input=diff.stdout, check=True)
        self.assertEqual(file.read_text(), text.replace("(loss)", "(loss.detach())"))

    def test_a_codec_for_syntax_is_read_as_utf8(self):
        (self.folder / "a.py").write_bytes(PYTHON.format("future_fstrings", name="é").encode())
        self.assertEqual([row for row, _ in self.positions()], [7])

    def test_a_wrong_encoding_is_named(self):
        (self.folder / "a.py").write_bytes(PYTHON.format("klingon", name="é").encode())
        (self.folder / "b.py").write_bytes(PYTHON.format("ascii", name="é").encode())
        run = self.run_check("--strict")
        self.assertEqual(run.returncode, 2)
        self.assertRegex(run.stderr.decode(), r"a\.py: .*'klingon'.*\n.*b\.py: .* not valid ascii")

    def test_standard_input(self):
        source = PYTHON.format("utf-8", name="é").replace("    ", "\t").encode()
        self.assertEqual(self.positions("-", given=source), [(7, 15)])
        self.assertEqual(self.positions("--stdin-filename=new.cu", given=CUDA.encode()), [(3, 23)])
        fixed = self.run_check("--fix", "-", given=source).stdout
        self.assertEqual(fixed, source.replace(b"(loss)", b"(loss.detach())"))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_a_fix_that_is_cut_short_leaves_the_old_file(self):
        def cap():
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            resource.setrlimit(resource.RLIMIT_FSIZE, (40, 40))

        file, text = self.folder / "a.py", PYTHON.format("utf-8", name="é").encode()
        file.write_bytes(text)
        command = [OOMLINT, "check", "--fix", "--no-cache"]
        # Python ignores SIGXFSZ. Left so, the write fails as on a full disk; restored, it kills.
        for killed, status in (False, 2), (True, -signal.SIGXFSZ):
            ran = subprocess.run(
                command,
                cwd=self.folder,
                capture_output=True,
                preexec_fn=cap,
                restore_signals=killed,
            )
            self.assertEqual((ran.returncode, file.read_bytes()), (status, text), ran.stderr)

    def test_a_link_to_itself_is_named(self):
        (self.folder / "ring.py").symlink_to("ring.py")
        self.assertIn(b"ring.py: not fully analysed: Too many levels", self.run_check().stderr)


unittest.main()
