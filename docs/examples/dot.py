"""A dot product over all ranks, with stages, events and flops.

    spur record -- mpirun -np 2 python3 dot.py
"""
from array import array
from typing import List

import spur
from mpi4py import MPI


@spur.event("multiply")
def multiply(values: List[float]) -> float:
    spur.flops(2 * len(values))
    return sum(value * value for value in values)


world = MPI.COMM_WORLD
with spur.stage("Solve"):
    for step in range(10):
        total = array("d", [multiply([world.rank + 1.0] * 1000)])
        with spur.event("sum"):
            world.Allreduce(MPI.IN_PLACE, total)

if world.rank == 0:
    print(round(total[0]))
