"""Events, stages, flops and counters for the spur trace recorder. spur.h says what they mean.

    @spur.event("assemble")
    def assemble(): ...

    with spur.stage("Solve"), spur.event("multiply"):
        spur.flops(2 * n)

Recording is on under `spur record`, or with SPUR_OUTPUT=DIR in the environment.
"""
import ctypes
import os
from contextlib import ContextDecorator
from pathlib import Path
from typing import Any, Callable

__all__ = ["counter", "event", "flops", "paused", "sampling_start", "sampling_stop", "snapshot", "stage", "step",
           "steps_end"]

_LIBRARY = "libspur.so.0"


def _load() -> ctypes.PyDLL:
    # PyDLL keeps the interpreter's lock. Giving it up would cost more than the calls, and invite a switch of threads.
    try:
        # A process must have only one recorder, so one that is loaded wins over this installation's.
        return ctypes.PyDLL(_LIBRARY, os.RTLD_NOLOAD)
    except OSError:
        installed = Path(__file__, "../../../..", _LIBRARY).resolve()
    try:
        return ctypes.PyDLL(str(installed) if installed.exists() else _LIBRARY)
    except OSError as error:
        raise ImportError(f"{error}. Add spur's lib folder to LD_LIBRARY_PATH") from error


_library = _load()


def _function(name: str, result: Any, *parameters: Any) -> Callable[..., Any]:
    function = _library[name]
    function.restype = result
    function.argtypes = parameters
    return function


_event_register = _function("spur_event_register", ctypes.c_uint32, ctypes.c_char_p)
_event_begin = _function("spur_event_begin", None, ctypes.c_uint32)
_event_end = _function("spur_event_end", None, ctypes.c_uint32)
_stage_register = _function("spur_stage_register", ctypes.c_uint32, ctypes.c_char_p)
_stage_push = _function("spur_stage_push", None, ctypes.c_uint32)
_stage_pop = _function("spur_stage_pop", None)
_flops = _function("spur_flops", None, ctypes.c_double)
_counter_register = _function("spur_counter_register", ctypes.c_uint32, ctypes.c_char_p, ctypes.c_char_p)
_count = _function("spur_count", None, ctypes.c_uint32, ctypes.c_double)
_pause = _function("spur_pause", None)
_resume = _function("spur_resume", None)
_step = _function("spur_step", None)
_steps_end = _function("spur_steps_end", None)
_snapshot = _function("spur_snapshot", None)
_sampling_start = _function("spur_sampling_start", None)
_sampling_stop = _function("spur_sampling_stop", None)


def _encoded(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f'spur needs a name, as in @spur.event("assemble"), but got {name!r}')
    return name.encode("utf-8", "backslashreplace")


class event(ContextDecorator):
    """A named part of the program, as a context manager or a decorator. It may recurse, and threads may share it."""

    def __init__(self, name: str) -> None:
        self._handle = _event_register(_encoded(name))

    def __enter__(self) -> None:
        _event_begin(self._handle)

    def __exit__(self, *exception: object) -> None:
        _event_end(self._handle)


class stage(ContextDecorator):
    """A phase of the run with a table of its own, as a context manager or a decorator."""

    def __init__(self, name: str) -> None:
        self._handle = _stage_register(_encoded(name))

    def __enter__(self) -> None:
        _stage_push(self._handle)

    def __exit__(self, *exception: object) -> None:
        _stage_pop()


class paused(ContextDecorator):
    """A part of the program that is not recorded, as a context manager or a decorator."""

    def __enter__(self) -> None:
        _pause()

    def __exit__(self, *exception: object) -> None:
        _resume()


class counter:
    """An amount of your own, which is summed per event as flops are."""

    def __init__(self, name: str, unit: str = "") -> None:
        self._handle = _counter_register(_encoded(name), _encoded(unit))

    def add(self, amount: float = 1) -> None:
        _count(self._handle, float(amount))


def flops(count: float) -> None:
    """Adds floating-point operations to all events that are open on this thread."""
    _flops(float(count))


def step() -> None:
    """Begins the next iteration of the program's main loop."""
    _step()


def steps_end() -> None:
    """Ends the last step, so that what follows the loop is no part of it."""
    _steps_end()


def snapshot() -> None:
    """Marks this moment for `spur tree --snapshot`, and waits until all records so far are on the disk."""
    _snapshot()


def sampling_start() -> None:
    """Keeps the samples of all threads from now on, under `spur record --sample-paused` or after a stop."""
    _sampling_start()


def sampling_stop() -> None:
    """Keeps no more samples."""
    _sampling_stop()
