"""Computes for about 3 ms and sleeps for 2, in turns, and prints the share of its CPU time that the sleeping took.

With `apart` the turns are twenty times shorter, and the process's other threads get another core.
"""

import ctypes
import os
import select
import sys
import time

SHORTENING = 20 if "apart" in sys.argv else 1


def work() -> int:
    total = 0
    for i in range(40000 // SHORTENING):
        total += i * i % 7
    return total


def nap() -> None:
    time.sleep(0.002 / SHORTENING)


def take_descriptors() -> list[int]:
    """Puts an eventfd in the place of each descriptor that has no inode of its own, as spur's epoll has not."""
    taken = []
    for name in os.listdir("/proc/self/fd"):
        if os.path.lexists(path := f"/proc/self/fd/{name}") and os.readlink(path).startswith("anon_inode"):
            taken.append(os.dup2(ctypes.CDLL(None).eventfd(0, os.O_NONBLOCK), int(name)))
    return taken


def main() -> None:
    taken = take_descriptors() if "take" in sys.argv else []
    cores = sorted(os.sched_getaffinity(0))
    for thread in map(int, os.listdir("/proc/self/task") if "apart" in sys.argv else []):
        os.sched_setaffinity(thread, {cores[0 if thread == os.getpid() else -1]})
    napping_s = 0.0
    while time.thread_time() < float(sys.argv[1]):
        work()
        before_s = time.thread_time()
        nap()
        napping_s += time.thread_time() - before_s
    if taken and os.fork() == 0:
        os._exit(sum(not os.path.lexists(f"/proc/self/fd/{number}") for number in taken))
    if taken:
        closed = os.waitstatus_to_exitcode(os.wait()[1])
        written = sum(bool(select.select([number], [], [], 0)[0]) for number in taken)
        print(f"{len(taken)} taken, {written} written, {closed} closed")
    else:
        print(napping_s / time.thread_time())


main()
