"""Does seeded things to the files below some folders, and prints all that it can observe.

The output is the same with and without a sandbox. Usage: SEED STEPS FOLDER...
"""

import errno
import fcntl
import mmap
import os
import random
import shutil
import stat
import subprocess
import sys

seed, steps, *roots = sys.argv[1:]
dice = random.Random(int(seed))
NAMES = ["a", "b", "c", "f", "g", "link", "new", "x y,:\\"]
folders = [os.open(root, os.O_RDONLY) for root in roots]


def plain(text):
    for number, root in enumerate(roots):
        text = text.replace(root, f"<{number}>")
    return text


def path():
    """It never leaves the roots: `..` only follows a name, and links lead to no root."""
    parts = [dice.choice(NAMES[:3] + ["link"]) for _ in range(dice.choice([0, 0, 1, 1, 2]))]
    if parts and dice.random() < 0.1:
        parts += ["..", "."]
    name = os.path.join(dice.choice([*roots, ""]), *parts, dice.choice(NAMES))
    return name + "/" * (dice.random() < 0.03)


def write(name, mode):
    with open(name, mode) as file:
        file.write(str(dice.random()))


def read(name):
    with open(name) as file:
        return file.read()


def describe(status):
    size = status.st_size if stat.S_ISREG(status.st_mode) else None
    return oct(status.st_mode), size, status.st_mtime if status.st_mtime < 1e6 else "recent"


def opened(name, flags, action):
    descriptor = os.open(name, flags)
    try:
        return action(descriptor)
    finally:
        os.close(descriptor)


def scribble(descriptor):
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    if os.fstat(descriptor).st_size:
        with mmap.mmap(descriptor, 0) as memory:
            memory[0] = ord("#")


def visit(name):
    os.chdir(name)
    try:
        write("visited", "a")
        return os.getcwd(), os.readlink("/proc/self/cwd"), sorted(os.listdir())
    finally:
        os.chdir(roots[0])


def run_script(name):
    with open(name, "w") as file:
        file.write('#!/bin/sh\necho "$0" "$@"\n')
    os.chmod(name, 0o755)
    return subprocess.check_output([os.path.join(".", name), "word"], text=True)


def shell(*words):
    return subprocess.run(words, capture_output=True).returncode


ACTIONS = {
    "write": lambda a, b: write(a, "w"),
    "append": lambda a, b: write(a, "a"),
    "update": lambda a, b: write(a, "r+"),
    "create": lambda a, b: write(a, "x"),
    "read": lambda a, b: read(a),
    "map": lambda a, b: opened(a, os.O_RDWR, scribble),
    "truncate": lambda a, b: os.truncate(a, dice.choice([0, 3, 50])),
    "stat": lambda a, b: describe(os.stat(a)),
    "lstat": lambda a, b: describe(os.lstat(a)),
    "same": lambda a, b: opened(a, os.O_RDONLY, lambda d: os.path.samestat(os.stat(a), os.stat(d))),
    "access": lambda a, b: os.access(a, os.W_OK),
    "list": lambda a, b: sorted((e.name, e.is_dir(), e.is_symlink()) for e in os.scandir(a)),
    "list open": lambda a, b: sorted(os.listdir(dice.choice(folders))),
    "make in open": lambda a, b: os.mkdir(dice.choice(NAMES), dir_fd=dice.choice(folders)),
    "mkdir": lambda a, b: os.mkdir(a),
    "makedirs": lambda a, b: os.makedirs(a, exist_ok=True),
    "rmdir": lambda a, b: os.rmdir(a),
    "unlink": lambda a, b: os.unlink(a),
    "rename": os.rename,
    "replace": os.replace,
    "link": lambda a, b: os.link(a, b, follow_symlinks=False),
    "symlink": lambda a, b: os.symlink(dice.choice(["a", "f", roots[-1] + "/b"]), a),
    "readlink": lambda a, b: os.readlink(a),
    "realpath": lambda a, b: os.path.realpath(a),
    "chmod": lambda a, b: os.chmod(a, dice.choice([0o700, 0o775])),
    "fchmod": lambda a, b: opened(a, os.O_RDONLY, lambda d: os.chmod(d, 0o750)),
    "chown": lambda a, b: os.chown(a, -1, os.getgid()),
    "utime": lambda a, b: os.utime(a, (5, 7)),
    "futime": lambda a, b: opened(a, os.O_RDONLY, lambda d: os.utime(d, (8, 9))),
    "setxattr": lambda a, b: opened(a, os.O_RDONLY, lambda d: os.setxattr(d, "user.k", b"v")),
    "listxattr": lambda a, b: os.listxattr(a),
    "copy": shutil.copy2,
    "visit": lambda a, b: visit(a),
    "script": lambda a, b: run_script(a),
    "rmtree": lambda a, b: dice.random() < 0.3 and shutil.rmtree(a.rstrip("/")),
    "rm": lambda a, b: dice.random() < 0.3 and shell("rm", "-r", "--", a),
    "mv": lambda a, b: shell("mv", "--", a, b),
}

os.chdir(roots[0])
for step in range(int(steps)):
    action, first, second = dice.choice(list(ACTIONS)), path(), path()
    try:
        result = ACTIONS[action](first, second)
    except OSError as error:
        result = errno.errorcode.get(error.errno, type(error).__name__)
        if first.endswith("/") or second.endswith("/"):
            result = "refused"  # where two errors apply, kernels differ in which they give
    print(plain(f"{step} {action} {first} {second}: {result}"))
for root in roots:
    for folder, inside, files in os.walk(root):
        inside.sort()
        for name in sorted(os.path.join(folder, each) for each in inside + files):
            status = os.lstat(name)
            content = read(name) if stat.S_ISREG(status.st_mode) else ""
            print(plain(f"{name} {describe(status)[::2]} {content!r}"))
