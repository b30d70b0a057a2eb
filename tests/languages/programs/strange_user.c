/* Prints what strange_mpi.c gives, for a call that finds the way there and for one that knows it. */
#include <spur/spur.h>
#include <stdio.h>

#include "strange_mpi.h"

int main(void) {
    SPUR_SECTION("all");
    for (long first = 1; first <= 2; first++) {
        long digits = 0;
        int result = MPI_Allreduce(&first, &digits, 2, 3, 4, (MPI_Comm){5, 6});
        printf("%ld %d\n", digits, result);
    }
    return MPI_Init(NULL, NULL) + MPI_Finalize();
}
