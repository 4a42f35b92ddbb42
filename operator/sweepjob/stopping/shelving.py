"""Moves the bulk of an object that is rarely looked at out of memory."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

type Shelf = Callable[[Any], Callable[[], Any]]
"""Puts a value away, and gives a function that fetches a copy of it."""


class Shelvable:
    """Once shelved, the attributes in `BULK` can still be read, but a change to their contents is lost."""

    __slots__ = ("_fetch",)
    BULK: ClassVar[tuple[str, ...]]

    def shelve(self, shelf: Shelf) -> None:
        self.unshelve()
        self._fetch = shelf({name: getattr(self, name) for name in self.BULK})
        for name in self.BULK:
            delattr(self, name)

    def unshelve(self) -> None:
        for name in self.BULK:
            setattr(self, name, getattr(self, name))

    if not TYPE_CHECKING:  # Type checkers would accept any attribute.

        def __getattr__(self, name: str) -> Any:
            if name not in self.BULK:
                raise AttributeError(name)
            return self._fetch()[name]
