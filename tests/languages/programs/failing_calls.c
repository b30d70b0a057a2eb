/* Makes many calls that fail, on two ranks, and prints all that rank 0 can observe of them. The error
 * handler can "return" or "jump", or be "silent". A second argument asks for MPI_THREAD_MULTIPLE. Each case has a tag
 * of its own, and ends with a good message of 12 bytes on that tag. */
#include <mpi.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

enum { ARRIVED = 30000, MANY = 40, UNTOUCHED = 12345 };
enum form { WAIT, TEST, WAITALL, TESTALL, WAITANY, TESTANY, WAITSOME, TESTSOME, FREE, RECV, SENDRECV, MRECV, FORMS };

static MPI_Comm comm;
static int rank, tag, jumps, data[4];
static jmp_buf escape;

static int class_of(int code) {
    int error_class = code;
    if (code != UNTOUCHED)
        MPI_Error_class(code, &error_class);
    return error_class;
}

static void handler(MPI_Comm *where, int *code, ...) {
    printf(" handler(%s, %d)", *where == comm ? "own" : "other", class_of(*code));
    if (jumps)
        longjmp(escape, 1);
}

#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        if (setjmp(escape) == 0)                                                                                       \
            printf(" gives %d", class_of(call));                                                                       \
    } while (0)

static void begin_case(int good_count, int sends_long) {
    tag++;
    if (rank == 1) {
        for (int i = 0; i < good_count; i++)
            MPI_Send(data, 1, MPI_INT, 0, tag, comm);
        if (sends_long)
            MPI_Send(data, 4, MPI_INT, 0, tag, comm);
    }
}

static void await_arrival(void) {
    if (rank == 1)
        MPI_Send(NULL, 0, MPI_INT, 0, ARRIVED, comm);
    else
        MPI_Recv(NULL, 0, MPI_INT, 1, ARRIVED, comm, MPI_STATUS_IGNORE);
}

static void end_case(void) {
    if (rank == 1) {
        MPI_Ssend(data, 3, MPI_INT, 0, tag, comm);
    } else {
        MPI_Request request;
        MPI_Irecv(data, 3, MPI_INT, 1, tag, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        printf("\n");
    }
}

/* The last of the requests is truncated. */
static void complete(enum form form, int count, MPI_Request *requests, MPI_Status *statuses) {
    static int flag, index, indices[MANY];
    flag = index = UNTOUCHED;
    MPI_Status *all = statuses ? statuses : MPI_STATUSES_IGNORE;
    MPI_Status *one = statuses ? statuses : MPI_STATUS_IGNORE;
    MPI_Request *last = &requests[count - 1];
    TRY(form == WAIT       ? MPI_Wait(last, one)
        : form == TEST     ? MPI_Test(last, &flag, one)
        : form == WAITALL  ? MPI_Waitall(count, requests, all)
        : form == TESTALL  ? MPI_Testall(count, requests, &flag, all)
        : form == WAITANY  ? MPI_Waitany(1, last, &index, one)
        : form == TESTANY  ? MPI_Testany(1, last, &index, &flag, one)
        : form == WAITSOME ? MPI_Waitsome(count, requests, &index, indices, all)
        : form == TESTSOME ? MPI_Testsome(count, requests, &index, indices, all)
                           : MPI_Request_free(last));
    printf(" flag %d index %d", flag, index);
}

static void truncate_request(enum form form, int count, int is_persistent, int has_statuses, int is_first) {
    static int buffers[MANY];
    static MPI_Request requests[MANY];
    static MPI_Status statuses[MANY];
    begin_case(count - 1, 1);
    for (int i = 0; rank == 0 && i < count; i++) {
        MPI_Request *request = &requests[is_first ? count - 1 - i : i];
        (is_persistent ? MPI_Recv_init : MPI_Irecv)(&buffers[i], 1, MPI_INT, 1, tag, comm, request);
        if (is_persistent)
            MPI_Start(request);
        statuses[i].MPI_ERROR = UNTOUCHED;
    }
    await_arrival();
    if (rank == 0) {
        printf("form %d, %d requests, persistent %d, statuses %d, first %d:", form, count, is_persistent, has_statuses,
               is_first);
        complete(form, count, requests, has_statuses ? statuses : NULL);
        for (int i = 0; i<count; i += count> 1 ? count - 1 : 1)
            printf(" [null %d, error %d]", requests[i] == MPI_REQUEST_NULL, class_of(statuses[i].MPI_ERROR));
        for (volatile int i = 0; i < count; i++) {
            if (requests[i] != MPI_REQUEST_NULL && setjmp(escape) == 0)
                MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            if (requests[i] != MPI_REQUEST_NULL && setjmp(escape) == 0)
                MPI_Request_free(&requests[i]);
        }
    }
    end_case();
}

static void truncate_receive(enum form form, int has_status) {
    static MPI_Status status;
    static MPI_Message message;
    begin_case(0, 1);
    if (rank == 0) {
        printf("form %d, status %d:", form, has_status);
        status.MPI_SOURCE = status.MPI_ERROR = UNTOUCHED;
        MPI_Status *given = has_status ? &status : MPI_STATUS_IGNORE;
        if (form == MRECV)
            MPI_Mprobe(1, tag, comm, &message, MPI_STATUS_IGNORE);
        TRY(form == RECV    ? MPI_Recv(data, 1, MPI_INT, 1, tag, comm, given)
            : form == MRECV ? MPI_Mrecv(data, 1, MPI_INT, &message, given)
                            : MPI_Sendrecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, data, 1, MPI_INT, 1, tag, comm, given));
        printf(" source %d error %d", status.MPI_SOURCE, class_of(status.MPI_ERROR));
    }
    end_case();
}

static void pass_bad_arguments(void) {
    static MPI_Request request;
    static MPI_Status status = {.MPI_SOURCE = UNTOUCHED};
    static MPI_Datatype uncommitted;
    static MPI_Comm made;
    static int number;
    MPI_Type_contiguous(2, MPI_INT, &uncommitted);
    printf("bad arguments:");
    TRY(MPI_Send(data, -1, MPI_INT, 1, 0, comm));
    TRY(MPI_Send(data, 1, MPI_DATATYPE_NULL, 1, 0, comm));
    TRY(MPI_Send(data, 1, MPI_INT, 2, 0, comm));
    TRY(MPI_Send(data, 1, MPI_INT, 1, -5, comm));
    TRY(MPI_Send(data, 1, MPI_INT, 1, 0, MPI_COMM_NULL));
    TRY(MPI_Send(data, 1, uncommitted, 1, 0, comm));
    TRY(MPI_Ssend(NULL, 1, MPI_INT, 1, 0, comm));
    TRY(MPI_Sendrecv(data, 1, MPI_INT, 1, 0, data + 1, -1, MPI_INT, 1, 0, comm, &status));
#ifdef MPICH
    TRY(MPI_Bsend(data, 1 << 20, MPI_INT, 1, 0, comm)); /* after this, Open MPI delivers nothing more */
    TRY(MPI_Send(data, 1, MPI_COMM_WORLD, 1, 0, comm));
    TRY(MPI_Send(data, 1, 77, 1, 0, comm));
    TRY(MPI_Recv(data, 1, MPI_INT, 1, 0, comm, NULL));
    TRY(MPI_Wait(&(MPI_Request){77}, &status));
    TRY(MPI_Request_free(&(MPI_Request){77}));
    TRY(MPI_Waitall(1, &(MPI_Request){MPI_REQUEST_NULL}, NULL));
#endif
    TRY(MPI_Recv(data, 1, MPI_INT, 2, 0, comm, &status));
    TRY(MPI_Recv(data, 1, uncommitted, 1, 0, comm, MPI_STATUS_IGNORE));
    TRY(MPI_Isend(data, 1, MPI_INT, 1, 0, comm, NULL));
    TRY(MPI_Irecv(data, -1, MPI_INT, 1, 0, comm, &request));
    TRY(MPI_Probe(2, 0, comm, MPI_STATUS_IGNORE));
    TRY(MPI_Iprobe(2, 0, comm, &number, &status));
    request = MPI_REQUEST_NULL;
    TRY(MPI_Wait(NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Test(&request, NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Waitall(-1, &request, MPI_STATUSES_IGNORE));
    TRY(MPI_Waitall(1, NULL, MPI_STATUSES_IGNORE));
    TRY(MPI_Testall(1, &request, NULL, MPI_STATUSES_IGNORE));
    TRY(MPI_Waitany(1, &request, NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Testany(1, &request, &number, NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Waitsome(1, &request, NULL, &number, MPI_STATUSES_IGNORE));
    TRY(MPI_Testsome(1, &request, &number, NULL, MPI_STATUSES_IGNORE));
    TRY(MPI_Request_free(&request));
    TRY(MPI_Cancel(&request));
    TRY(MPI_Start(&request));
    TRY(MPI_Barrier(MPI_COMM_NULL));
    TRY(MPI_Bcast(data, 1, MPI_INT, 2, comm));
    TRY(MPI_Allreduce(data, data + 1, 1, MPI_INT, MPI_OP_NULL, comm));
    TRY(MPI_Allgather(data, 1, MPI_DATATYPE_NULL, data + 1, 1, MPI_INT, comm));
    TRY(MPI_Comm_dup(MPI_COMM_NULL, &made));
    made = MPI_COMM_NULL;
    TRY(MPI_Comm_free(&made));
    TRY(MPI_Win_fence(0, MPI_WIN_NULL));
    TRY(MPI_File_write(MPI_FILE_NULL, data, 1, MPI_DATATYPE_NULL, MPI_STATUS_IGNORE));
    printf(" source %d\n", status.MPI_SOURCE);
    MPI_Type_free(&uncommitted);
}

int main(int argc, char **argv) {
    int level = 0;
    MPI_Init_thread(&argc, &argv, argc > 2 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    jumps = strcmp(argv[1], "jump") == 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Errhandler counting = MPI_ERRORS_RETURN;
    if (strcmp(argv[1], "silent") != 0)
        MPI_Comm_create_errhandler(handler, &counting);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, counting);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, counting);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (enum form form = WAIT; form < FORMS; form++) {
        int takes_many = form == WAITALL || form == TESTALL || form == WAITSOME || form == TESTSOME;
        for (int has_status = 0; has_status < 2; has_status++) {
            if (form >= RECV)
                truncate_receive(form, has_status);
            for (int is_persistent = 0; form < RECV && is_persistent < 2; is_persistent++) {
                truncate_request(form, 1, is_persistent, has_status, 0);
                if (takes_many) {
                    truncate_request(form, 3, is_persistent, has_status, 1);
                    truncate_request(form, MANY, is_persistent, has_status, 0);
                }
            }
        }
    }
    if (rank == 0)
        pass_bad_arguments();
    MPI_Barrier(comm);
    return MPI_Finalize();
}
