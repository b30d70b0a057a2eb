/* Barriers under MPI_Pcontrol and spur_pause. Each batch has a size of its own, so the count says which were seen. */
#include <mpi.h>
#include <spur/spur.h>

static void barriers(int count) {
    while (count-- > 0)
        MPI_Barrier(MPI_COMM_WORLD);
}

int main(void) {
    MPI_Init(0, 0);
    MPI_Pcontrol(1);
    barriers(1); /* seen */
    MPI_Pcontrol(0);
    MPI_Pcontrol(0);
    MPI_Pcontrol(2);
    barriers(2);
    MPI_Pcontrol(1, "more", 0.5);
    barriers(4); /* seen */
    MPI_Pcontrol(-1, "region");
    barriers(8); /* seen */
    spur_pause();
    MPI_Pcontrol(0);
    MPI_Pcontrol(1);
    MPI_Pcontrol(1);
    barriers(16);
    MPI_Pcontrol(0);
    spur_resume();
    barriers(32);
    MPI_Pcontrol(1);
    barriers(64); /* seen */
    MPI_Pcontrol(0);
    return MPI_Finalize();
}
