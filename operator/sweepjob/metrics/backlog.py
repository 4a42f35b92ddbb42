"""Keeps intervals back until later ones show whether they count."""

_MAX_OTHERS = 2000


class Backlog[T]:
    """What arrives behind a waiting interval waits too, so that the order holds."""

    def __init__(self) -> None:
        self._items: list[tuple[T, bool]] = []
        self.intervals = 0

    def hold(self, interval: T) -> list[T]:
        self._items.append((interval, True))
        self.intervals += 1
        return []

    def follow(self, other: T) -> list[T]:
        """For what is no interval. It passes at once if nothing waits."""
        if not self._items:
            return [other]
        if len(self._items) - self.intervals < _MAX_OTHERS:
            self._items.append((other, False))
        return []

    def release(self, *, with_intervals: bool = True) -> list[T]:
        items, self._items, self.intervals = self._items, [], 0
        return [item for item, is_interval in items if with_intervals or not is_interval]
