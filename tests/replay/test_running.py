"""How the command is run and stopped, and when that is no all-clear."""

import sys

import pytest

TRAINING = """
import torch
net = torch.nn.Linear(64, 64)
def train():
    total = 0
    for batch in batches():
        loss = net(batch).sum()
        loss.backward()
        total += loss
"""


def test_it_follows_workers(project):
    project.write(
        "a.py",
        TRAINING
        + """
import numpy as np
class Rows(torch.utils.data.Dataset):
    def __len__(self):
        return 10**6
    def __getitem__(self, index):
        heads = []
        for _ in range(4):
            whole = np.random.rand(10_000, 64)
            heads.append(whole[:1])
        return torch.tensor(np.concatenate(heads)).float()
def batches():
    return torch.utils.data.DataLoader(Rows(), num_workers=2)
train()
""",
    )
    assert project.verdicts("--", project.python, "a.py") == ["confirmed"] * 2


def test_the_command_gets_its_words_unchanged(project):
    words = ["[1,2]", "[]", "", "--", "--steps", "check", "a b"]
    ran = project.oomlint("replay", "--", "printf", "<%s>", *words)
    assert "".join(f"<{word}>" for word in words) in ran.stderr


def test_the_timeout(project):
    project.write("a.py", "import time\ntime.sleep(600)\n" + TRAINING)
    assert project.verdicts("--timeout=0.5", "--", sys.executable, "a.py") == ["not-reached"]
    assert "--timeout" in project.ran.stderr
    assert project.ran.returncode == 2


STEPS = "import os, signal, time\nfor _ in range(10):\n    bytes(500_000)\n"


@pytest.mark.parametrize(
    "program, status, words",
    [
        (STEPS, 0, "No findings, and no growth was seen"),
        (STEPS.replace("10", "3"), 0, "steps to see growth"),
        ("print('usage: ...')", 2, "replay saw no step"),
        (STEPS + "raise ValueError('late')", 2, "exited with 1: ValueError: late"),
        (STEPS + "os.abort()", 2, "ended by a signal"),
        (STEPS + "time.sleep(600)", 2, "--timeout"),
    ],
)
def test_only_a_complete_replay_is_an_all_clear(project, program, status, words):
    project.write("a.py", program)
    limit = ["--timeout=3"] if words == "--timeout" else []
    ran = project.oomlint("replay", *limit, "--", sys.executable, "a.py")
    assert (ran.returncode, words in ran.stdout) == (status, True)
    assert ("no growth was seen" in ran.stdout) == (program == STEPS)


def test_a_script_cannot_hide_a_crash(project):
    project.write("a.py", STEPS + "raise ValueError('late')")
    ran = project.oomlint("replay", "--", "sh", "-c", f"{sys.executable} a.py; true")
    assert (ran.returncode, "ValueError: late" in ran.stdout) == (2, True)


def test_what_was_confirmed_before_a_crash_stands(project):
    batches = "def batches():\n    yield from torch.ones(8, 8, 64)\n    raise ValueError\n"
    project.write("a.py", TRAINING + batches + "train()\n")
    assert project.verdicts("--", project.python, "a.py") == ["confirmed"]
    assert (project.ran.returncode, "incomplete" in project.ran.stderr) == (1, True)


def test_a_program_that_the_command_builds_is_measured(project):
    project.write(
        "a.c",
        """
        #include <stdlib.h>
        int main(void) {
          for (int i = 0; i < 50; i++) {
            float *block = malloc(4096);
            block[0] = 1;
          }
        }
        """,
    )
    assert project.verdicts("--", "sh", "-c", "cc -g a.c && ./a.out") == ["confirmed"]
    assert not (project.folder / "a.out").exists()


@pytest.mark.parametrize(
    "loop, cause",
    [
        ("for _ in range(9): hoard.append(torch.ones(10**6))", "grew over"),
        ("hoard.append(torch.ones(10**6))", "never fitted"),
    ],
)
def test_running_out_of_memory(project, loop, cause):
    project.write("a.py", f"import torch\nhoard = []\n{loop}\ntorch.ones(10**15)\n")
    assert project.oomlint("replay", "--", project.python, "a.py").returncode != 0
    assert cause in project.ran.stdout
    assert "MB is held by 'hoard' in a.py" in project.ran.stdout


def test_the_memory_limit(project):
    project.write("a.py", "import time\nhoard = b'x' * 300_000_000\ntime.sleep(600)\n")
    assert (
        project.oomlint("replay", "--max-memory=100MB", "--", sys.executable, "a.py").returncode
        == 2
    )
    assert "--max-memory of 100.0 MB" in project.ran.stdout


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["--", "./absent"], "cannot run ./absent"),
        (["--", "true"], "Nothing could be measured"),
        (["--findings=bad.json", "--", "true"], "bad.json: not a list of findings"),
        (["--gpu-memory=lots", "--", "true"], "not a size"),
        (["--html=a.py", "--", "true"], "would overwrite a source file"),
    ],
)
def test_mistakes(project, arguments, message):
    project.write("bad.json", '[{"code": 1}]')
    ran = project.oomlint("replay", *arguments)
    assert ran.returncode == 2
    assert message in ran.stdout + ran.stderr
