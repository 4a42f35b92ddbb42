"""The pictures in a notebook."""

import threading
import time

from sweepjob.api.result import SweepResult
from sweepjob.client import SweepHandle, find_sweep
from sweepjob.errors import SweepError, needing_extra

with needing_extra("notebook"):
    import anywidget
    import traitlets

    from sweepjob.dashboard import assets
    from sweepjob.dashboard.view import view_json

_REST_PER_TRIAL = 0.002
"""Seconds. A large sweep is drawn less often, which leaves the kernel and the browser to the user."""


class SweepWidget(anywidget.AnyWidget):
    """Shows a result, or follows a sweep, given by name or handle, until it ends or the widget is closed.

    A saved notebook can hold all that its widgets show, so the trials' logs are left out unless `logs` is set.
    """

    _esm = f"{assets.script('widget.js')}\nexport default entry;"
    _css = assets.style()

    view = traitlets.Unicode().tag(sync=True)
    notice = traitlets.Unicode().tag(sync=True)

    def __init__(self, sweep: SweepResult | SweepHandle | str, *, logs: bool = False) -> None:
        if isinstance(sweep, str):
            sweep = find_sweep(sweep)
        result = sweep if isinstance(sweep, SweepResult) else sweep.result()
        self._name, self._logs = result.sweep.metadata.name, logs
        super().__init__(view=view_json(result, logs=logs))
        if isinstance(sweep, SweepHandle) and not result.sweep.status.has_ended(result.sweep.metadata.generation):
            threading.Thread(target=self._follow, args=(sweep,), name=repr(self), daemon=True).start()

    def __repr__(self) -> str:
        return f"<widget of the sweep {self._name}>"

    def _follow(self, sweep: SweepHandle) -> None:
        try:
            for result in sweep.watch():
                if self.comm is None:
                    return
                self.view = view_json(result, logs=self._logs)
                if result.sweep.status.has_ended(result.sweep.metadata.generation):
                    return
                time.sleep(_REST_PER_TRIAL * len(result.trials))
        except SweepError as error:
            self.notice = f"This is no longer updated: {error}"
