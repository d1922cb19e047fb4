"""Work that a user should not wait for."""

from __future__ import annotations

import threading
from collections.abc import Callable

SECONDS_UNTIL_RETRY = 5
#: Whoever wakes the work has an answer to finish, and would have to share the interpreter with it.
SECONDS_OF_HEAD_START = 0.05


class Background:
    """Runs `work` in a thread after each `wake`, and `then` wakes another. Wakes during a run fold into one more."""

    def __init__(self, work: Callable[[], None], then: Background | None = None) -> None:
        self._work, self._then = work, then
        self._is_wanted, self._is_running, self._is_stopped = False, False, False
        self._changed = threading.Condition()
        #: Why the last run failed, if it did. It is then tried again.
        self.trouble: str | None = None
        self._thread = threading.Thread(target=self._repeat, name="deciban-labelling", daemon=True)
        self._thread.start()

    @property
    def is_busy(self) -> bool:
        with self._changed:
            return self._is_wanted or self._is_running

    def wake(self) -> None:
        with self._changed:
            self._is_wanted = True
            self._changed.notify()

    def stop(self) -> None:
        """Wait for a run that is under way, and start no other."""
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        self._thread.join()

    def _repeat(self) -> None:
        while True:
            with self._changed:
                self._is_running = False
                patience = SECONDS_UNTIL_RETRY if self.trouble else None
                self._changed.wait_for(lambda: self._is_wanted or self._is_stopped, patience)
                if self._changed.wait_for(lambda: self._is_stopped, SECONDS_OF_HEAD_START):
                    return
                self._is_wanted, self._is_running = False, True
            try:
                self._work()
                self.trouble = None
            except Exception as error:
                self.trouble = str(error) or repr(error)
            if self._then:
                self._then.wake()
