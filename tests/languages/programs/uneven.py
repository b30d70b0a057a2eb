"""As uneven.c. Without mpi4py it does the work of rank 1 alone."""

import importlib.util
import sys

ROUNDS_PER_MS = 12000  # roughly. Reading the CPU clock would be where a busy machine lets spur look
MPI = importlib.import_module("mpi4py.MPI") if importlib.util.find_spec("mpi4py") else None


class Grid:
    def pressure(self, ms: float) -> int:
        total = 0
        for i in range(int(ms * ROUNDS_PER_MS)):
            total += i * i % 7 * i // 3  # hot
        return total


def advect(ms: float) -> int:
    total = 0
    for i in range(int(ms * ROUNDS_PER_MS)):
        total -= i * i % 7 * i // 3
    return total


def residual() -> None:
    if MPI:
        MPI.COMM_WORLD.Allreduce(MPI.IN_PLACE, [bytearray(8), MPI.DOUBLE])  # waits


def main() -> None:
    rank = MPI.COMM_WORLD.rank if MPI else 1
    for step in range(int(sys.argv[1])):
        scale = 0.5 + step * 0.618 % 1  # on some machines, equal steps would keep time with the samples
        sum(map(advect, [10 * scale]))
        Grid().pressure((20 if rank == 1 else 5) * scale)
        residual()  # calls


main()
