// A dot product over all ranks, with stages, events and flops.
//
//     mpicxx dot.cc $(pkg-config --cflags --libs spur) -o dot
//     spur record -- mpirun -np 2 ./dot
#include <mpi.h>
#include <spur/spur.hpp>

#include <iostream>
#include <numeric>
#include <vector>

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const std::vector<double> values(1000, rank + 1);
    double total = 0;

    spur::scoped_stage solve("Solve");
    for (int step = 0; step < 10; step++) {
        spur::scoped_event multiply("multiply");
        total = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
        spur_flops(2.0 * static_cast<double>(values.size()));
        multiply.end();

        const spur::scoped_event sum("sum");
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    }
    solve.end();

    if (rank == 0)
        std::cout << total << "\n";
    MPI_Finalize();
}
