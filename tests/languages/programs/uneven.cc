// As uneven.c, with a template, a virtual function and the standard library on the way.
#define OMPI_SKIP_MPICXX
#include <mpi.h>

#include <ctime>
#include <functional>
#include <string>

namespace flow {

volatile double sink;

double cpu_ms() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e3 * static_cast<double>(now.tv_sec) + 1e-6 * static_cast<double>(now.tv_nsec);
}

struct Field {
    virtual ~Field() = default;
    virtual void pressure(double ms) = 0;
};

template <class Real>
struct Grid : Field {
    __attribute__((noipa)) void pressure(double ms) override {
        for (const double end = cpu_ms() + ms; cpu_ms() < end;)
            for (int i = 0; i < 20000; i++)
                sink = sink + static_cast<Real>(i); // hot
    }
};

__attribute__((noipa)) void advect(double ms) {
    for (const double end = cpu_ms() + ms; cpu_ms() < end;)
        for (int i = 0; i < 20000; i++)
            sink = sink - i;
}

__attribute__((noipa)) double residual() {
    double sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD); // waits
    return sum;
}

} // namespace flow

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    flow::Grid<double> grid;
    flow::Field &field = grid;
    const std::function<void(double)> advance = flow::advect;
    for (int step = std::stoi(arguments[1]); step > 0; step--) {
        advance(10);
        field.pressure(rank == 1 ? 20 : 5);
        flow::sink = flow::sink + flow::residual(); // calls
    }
    return MPI_Finalize();
}
