"""Python's threads: one keeps the interpreter to itself, and one is joined. The program measures its own waits."""
import ctypes
import json
import sys
import threading
import time

moments = {}


def keep_interpreter() -> None:
    """A function of PyDLL is called with the global lock held."""
    usleep = ctypes.PyDLL(None).usleep
    time.sleep(0.05)
    usleep(600000)
    time.sleep(0.3)
    moments["ended"] = time.monotonic()


def main() -> None:
    worker = threading.Thread(target=keep_interpreter)
    worker.start()
    woken = time.monotonic() + 0.2
    time.sleep(0.2)
    start = time.monotonic()
    worker.join()
    json.dump({"lock_s": start - woken, "thread_wait_s": moments["ended"] - start}, sys.stdout)


if __name__ == "__main__":
    main()
