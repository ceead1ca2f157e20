"""Work that several threads may need, done once."""

import threading
from collections.abc import Callable, Hashable
from typing import cast


class Memo:
    """Values computed by whichever thread first needs them. A copy sent to another process starts empty."""

    def __init__(self) -> None:
        self._values: dict[Hashable, object] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def get[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = compute()
            return cast(Value, self._values[key])

    def clear(self) -> None:
        self._values, self._locks = {}, {}

    def __reduce__(self) -> tuple[type[Memo], tuple[()]]:
        return Memo, ()
