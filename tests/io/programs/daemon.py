"""Exits while a daemon thread is in native code that keeps writing. The interpreter frees that thread's frames."""

import ctypes
import threading
import time
from typing import Callable


class SlowToGo:
    def __del__(self, sleep: Callable[[float], None] = time.sleep) -> None:
        sleep(0.2)


last = SlowToGo()
library = ctypes.CDLL("./app")
threading.Thread(target=library.write_for_ever, args=(None,), daemon=True).start()
time.sleep(0.1)
