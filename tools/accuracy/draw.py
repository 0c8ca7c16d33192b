"""Draws samples by hash, so that every run draws the same and nobody chooses."""

import hashlib
from collections.abc import Callable, Iterable
from typing import TypeVar

Item = TypeVar("Item")


def draw(items: Iterable[Item], count: int | None, name: Callable[[Item], str]) -> list[Item]:
    """The items whose names have the lowest hashes. One more item displaces at most one."""

    def rank(item: Item) -> bytes:
        return hashlib.sha256(name(item).encode(errors="surrogateescape")).digest()

    return sorted(items, key=rank)[:count]
