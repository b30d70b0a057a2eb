/* Packets over MPI. It waits by itself, since MPI would spin, and take the core of a worker that has work. */
#include "analyzer/table/transport.h"

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

enum { PATIENT_AFTER_US = 2000, LONGEST_SLEEP_US = 1000, SLEEP_SHARE = 64 };

static bool start(unsigned *place, unsigned *size) {
    int provided = 0;
    int rank = 0;
    int count = 1;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    *place = (unsigned)rank;
    *size = (unsigned)count;
    return provided >= MPI_THREAD_SERIALIZED;
}

static void idle_until_done(MPI_Request request) {
    double since_s = MPI_Wtime();
    for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        double waited_us = 1e6 * (MPI_Wtime() - since_s);
        if (waited_us < PATIENT_AFTER_US)
            sched_yield();
        else
            usleep(waited_us < LONGEST_SLEEP_US * SLEEP_SHARE ? (unsigned)waited_us / SLEEP_SHARE : LONGEST_SLEEP_US);
    }
}

static void send_packet(unsigned to, const void *packet, size_t size) {
    MPI_Request request;
    MPI_Isend(packet, (int)size, MPI_BYTE, (int)to, 0, MPI_COMM_WORLD, &request);
    idle_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static size_t receive_packet(unsigned from, void *packet, size_t capacity) {
    MPI_Request request;
    MPI_Status status;
    int size = 0;
    MPI_Irecv(packet, (int)capacity, MPI_BYTE, (int)from, 0, MPI_COMM_WORLD, &request);
    idle_until_done(request);
    MPI_Wait(&request, &status);
    MPI_Get_count(&status, MPI_BYTE, &size);
    return (size_t)size;
}

static void finish(void) {
    MPI_Finalize();
}

__attribute__((visibility("default")))
const struct transport spur_transport_1 = {start, send_packet, receive_packet, finish};
