"""A user with a project, a home and a data folder, on a system that allows only some routes."""

import os
import shutil
import stat
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
ORDINARY_USER = 54321
OTHER_GROUP = 54322  # the ordinary user is in it, but a user namespace cannot map it


def seed(folder: Path, depth: int = 2) -> None:
    folder.mkdir(exist_ok=True)
    for name in "f", "g":
        (folder / name).write_text(f"three weeks of work at depth {depth}")
        os.utime(folder / name, (1, 2))
    (folder / "link").symlink_to("a")
    for name in "abc" if depth else "":
        seed(folder / name, depth - 1)


def needs_root(*trial: str) -> None:
    trial = ("env", *(trial or ["true"]))
    if os.geteuid() != 0 or subprocess.run(trial, capture_output=True).returncode != 0:
        pytest.skip("it takes root's powers to set this up")


def wait_until(condition) -> None:
    """The limit only ends a test that has failed already."""
    limit = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.02)


class Stage:
    def __init__(self, base: Path, tools: Path, user: int, forbidden: str) -> None:
        self.base, self.tools, self.user, self.forbidden = base, tools, user, forbidden
        self.project, self.home, self.data = self.folders = [
            base / name for name in ("pro ject,:\\", "home", "data")
        ]
        self.temporary = base / "tmp"
        self.temporary.mkdir()
        for folder in self.folders:
            seed(folder)
        (self.project / ".git").mkdir()
        base.chmod(0o755)
        self.hand_over(self.temporary, *self.folders)
        self.environment = {
            "PATH": "/usr/bin:/bin",
            "HOME": str(self.home),
            "USER": "someone",
            "TMPDIR": str(self.temporary),
        }
        self.python = self.usable(sys.executable, "/usr/bin/python3")

    def hand_over(self, *folders: Path, group: int | None = None) -> None:
        if self.user != os.geteuid():
            owner = f"{self.user}:{group or self.user}"
            subprocess.run(["chown", "-Rh", owner, *folders], check=True)

    def usable(self, *pythons: str) -> str | None:
        """One may be installed in root's home, which is closed to others."""
        works = (self.run(each, "-c", "import json").returncode == 0 for each in pythons)
        return next((each for each, yes in zip(pythons, works, strict=True) if yes), None)

    def write(self, name: str, text: str) -> None:
        (self.project / name).write_text(textwrap.dedent(text).lstrip())

    def add(self, name: str) -> None:
        shutil.copy(PROGRAMS / name, self.project)

    def as_user(self, *command) -> list:
        if self.user == os.geteuid():
            return list(command)
        ids = [f"--reuid={self.user}", f"--regid={self.user}", f"--groups={OTHER_GROUP}"]
        # setpriv itself still has root's powers when it starts a program.
        return ["setpriv", *ids, "env", *command]

    def replaying(self, *arguments) -> list:
        oomlint = [self.tools / "oomlint", "replay", "--no-cache", "--timeout=200"]
        return self.as_user(self.tools / "forbid", self.forbidden, *oomlint, *arguments)

    def start(self, command: list, **options) -> subprocess.Popen:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            command, cwd=self.project, env=self.environment, text=True, **pipes | options
        )

    def finish(self, command: list, **options) -> subprocess.CompletedProcess:
        process = self.start(command, **options)
        output, errors = process.communicate()
        print(output[-2000:], (errors or "")[-2000:])
        return subprocess.CompletedProcess(command, process.returncode, output, errors)

    def run(self, *command) -> subprocess.CompletedProcess:
        return self.finish(self.as_user(*command))

    def replay(self, *arguments, **options) -> subprocess.CompletedProcess:
        """It fails the test if anything is left or changed."""
        before = self.snapshot()
        ran = self.finish(self.replaying(*arguments), **options)
        assert self.snapshot() == before
        return ran

    def snapshot(self) -> dict:
        found = {"scratch": os.listdir(self.temporary)}
        for path in [each for folder in self.folders for each in (folder, *folder.rglob("*"))]:
            status = path.lstat()
            content = path.read_bytes() if stat.S_ISREG(status.st_mode) else None
            # The time of the last change also covers links, owners and attributes.
            found[path] = status.st_mode, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
            found[path] += (content,)
        return found

    def processes(self) -> list[int]:
        """Those that were started from this stage, wherever they have gone since."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if f"HOME={self.home}\0".encode() in (folder / "environ").read_bytes():
                    found.append(int(folder.name))
            except OSError:
                pass  # it has ended, or is another user's
        return found
