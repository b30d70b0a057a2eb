"""Has the workers of a pool write 40 files, each in 100 writes of 5 bytes. Its argument says how they are started."""

import multiprocessing
import sys


def save(number: int) -> None:
    with open(f"data/{number}", "wb", buffering=0) as file:
        for _ in range(100):
            file.write(b"12345")


if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        pool.map(save, range(40))
