"""Finds clones, and exports the source files of their commits.

Exported trees are kept between runs. Their files are hard links into one store, so that many
commits of a project take little more room than one. They must never be written in place.
"""

import hashlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PYTHON = (".py", ".ipynb")
NATIVE = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip")
HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".tpp", ".ipp", ".tcc", ".inc")
SETTINGS = (".toml", ".cfg", ".yaml", ".yml")
# Some clones leave large files out. Skipping them always makes all clones give the same figures.
SIZE_LIMIT = 4 << 20


class Unavailable(Exception):
    """The folder lacks a repository or a commit."""


def git(clone: Path, *arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["git", "--git-dir", clone, *arguments],
        env=os.environ | {"GIT_NO_LAZY_FETCH": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def source_blobs(clone: Path, commit: str) -> Iterator[tuple[str, str]]:
    """The path and object name of each source file, without links and submodules."""
    listing, _ = git(clone, "ls-tree", "-rz", commit).communicate()
    for entry in os.fsdecode(listing).split("\0")[:-1]:
        description, path = entry.split("\t", 1)
        mode, _, blob = description.split()
        is_source = mode.startswith("100") and path.endswith(PYTHON + NATIVE + HEADERS + SETTINGS)
        if is_source and not {"", "..", ".git"} & set(path.split("/")):
            yield path, blob


def read_blob(batch: subprocess.Popen[bytes], blob: str) -> bytes | None:
    """Asks `git cat-file --batch` for one object. Gives None if the clone lacks it."""
    assert batch.stdin and batch.stdout
    batch.stdin.write(f"{blob}\n".encode())
    batch.stdin.flush()
    header = batch.stdout.readline().split()
    if not header:
        raise BrokenPipeError
    return None if header[-1] == b"missing" else batch.stdout.read(int(header[2]) + 1)[:-1]


class Trees:
    def __init__(self, clones: Path, work: Path) -> None:
        self.clones, self.work = clones.resolve(), work.resolve()
        for name in "files", "trees", "scratch":
            (self.work / name).mkdir(parents=True, exist_ok=True)

    def export(self, repo: str, revision: str) -> Path:
        clone = self._find_clone(repo)
        resolve = git(clone, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
        commit = resolve.communicate()[0].decode().strip()
        if resolve.returncode != 0:
            raise Unavailable(f"{repo}: the clone lacks commit {revision}")
        tree = self.work / "trees" / f"{repo.replace('/', '+')}@{commit}"
        if not tree.exists():
            # A run that is interrupted must not leave half a tree under the final name.
            with self.scratch() as scratch:
                try:
                    is_whole = self._write_tree(clone, commit, scratch)
                except BrokenPipeError:
                    is_whole = False
                if not is_whole:
                    raise Unavailable(f"{repo}: the clone lacks the files of {revision}")
                (scratch / "tree").rename(tree)
        return tree

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.work / "scratch") as folder:
            yield Path(folder)

    @contextmanager
    def edited(self, tree: Path, contents: dict[str, bytes]) -> Iterator[Path]:
        """A temporary copy of the tree in which some files have other contents."""
        with self.scratch() as scratch:
            copy = scratch / tree.name
            shutil.copytree(tree, copy, copy_function=os.link)
            for path, content in contents.items():
                (copy / path).unlink()
                (copy / path).write_bytes(content)
            yield copy

    def _find_clone(self, repo: str) -> Path:
        for name in repo, repo.replace("/", "+"):
            for folder in f"{name}/.git", name, f"{name}.git", f"{name}/repo/.git", f"{name}/repo":
                clone = self.clones / folder
                # In a linked work tree, `.git` is a file that points to the repository.
                if (clone / "HEAD").is_file() or (clone.name == ".git" and clone.is_file()):
                    return clone
        raise Unavailable(f"{repo}: no clone")

    def _write_tree(self, clone: Path, commit: str, scratch: Path) -> bool:
        """Writes scratch/tree. Gives False if the clone lacks most of the files."""
        (scratch / "tree/.git").mkdir(parents=True)  # It marks the project's root for oomlint.
        blobs, absent = list(source_blobs(clone, commit)), 0
        with git(clone, "cat-file", "--batch") as batch:
            for path, blob in blobs:
                # The path is in the key because Clang takes two links to one file for one header.
                key = hashlib.sha256(os.fsencode(blob + path)).hexdigest()
                stored, target = self.work / "files" / key, scratch / "tree" / path
                if not stored.exists():
                    content = read_blob(batch, blob)
                    absent += content is None
                    if content is None or len(content) >= SIZE_LIMIT:
                        continue
                    (scratch / "file").write_bytes(content)
                    (scratch / "file").rename(stored)
                target.parent.mkdir(parents=True, exist_ok=True)
                os.link(stored, target)
        return 2 * absent <= len(blobs)


def files_of(tree: Path, suffixes: tuple[str, ...]) -> list[str]:
    paths = (path for path in tree.rglob("*") if path.suffix in suffixes and path.is_file())
    return sorted(path.relative_to(tree).as_posix() for path in paths)
