"""As seven_messages.c, with every function taken from MPICH's own handle. The constants are those of its ABI."""
import ctypes

WORLD, INT, STATUS_IGNORE = 0x44000000, 0x4C000405, ctypes.c_void_p(1)

mpi = ctypes.CDLL("libmpich.so.12")
rank, data = ctypes.c_int(), (ctypes.c_int * 25)()
mpi.MPI_Init(None, None)
mpi.MPI_Comm_rank(WORLD, ctypes.byref(rank))
for _ in range(7):
    if rank.value == 0:
        mpi.MPI_Send(data, 25, INT, 1, 0, WORLD)
    else:
        mpi.MPI_Recv(data, 25, INT, 0, 0, WORLD, STATUS_IGNORE)
mpi.MPI_Finalize()
