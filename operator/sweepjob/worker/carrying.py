"""Runs an attempt's courier in a thread, so that no other trial waits for its files."""

import threading
from collections.abc import Callable

from sweepjob.errors import SweepError
from sweepjob.files.courier import Courier


class Carrying:
    """`on_change` is called from the thread."""

    def __init__(self, courier: Courier, on_change: Callable[[], None], *, restores: bool) -> None:
        self._courier, self._on_change = courier, on_change
        self._ended, self._may_save = threading.Event(), threading.Event()
        self._was_cut_short = False
        self.is_restoring = restores
        self.is_saving = False
        self.failure = ""
        """Why the checkpoint could not be restored."""
        threading.Thread(target=self._carry, daemon=True).start()

    def end(self, *, was_cut_short: bool) -> None:
        """The trainer has ended. Its files are sent once `release` is called."""
        self._was_cut_short, self.is_saving = was_cut_short, self._courier.has_work
        self._ended.set()
        if not self.is_saving:
            self.release()

    def abandon(self) -> None:
        """There never was a trainer."""
        self._ended.set()
        self.release()

    def release(self) -> None:
        self._may_save.set()

    def _carry(self) -> None:
        try:
            if self.is_restoring:
                self._restore()
            self._courier.watch(self._ended)
            self._may_save.wait()
            if self.is_saving:
                self._courier.save(was_cut_short=self._was_cut_short)
        finally:
            self.is_saving = False
            self._on_change()

    def _restore(self) -> None:
        try:
            self._courier.restore()
        except SweepError as error:
            self.failure = str(error)
        self.is_restoring = False
        self._on_change()
