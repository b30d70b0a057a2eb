"""Later items cost more, and each rank takes a block of them. With any argument, they are dealt out in turn."""
import sys

from mpi4py import MPI

ITEMS = 100


def score(item: int) -> int:
    total = 0
    for term in range(80 * item):
        total += term * term % 7
    return total


def main() -> None:
    world = MPI.COMM_WORLD
    rank, size = world.Get_rank(), world.Get_size()
    items = range(rank, ITEMS, size) if sys.argv[1:] else range(rank * ITEMS // size, (rank + 1) * ITEMS // size)
    for _ in range(150):
        world.allreduce(sum(map(score, items)))


main()
