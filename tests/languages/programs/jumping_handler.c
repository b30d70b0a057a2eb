/* An error handler leaves by each kind of jump. After each comes an event, and a barrier from deep in the stack.
 * With an argument it leaves by setcontext, which spur cannot see, and the program later makes a longjmp of its own. */
#include <mpi.h>
#include <setjmp.h>
#include <spur/spur.h>
#include <ucontext.h>

static sigjmp_buf escape;
static ucontext_t context;
static int kind;

static void handler(MPI_Comm *comm, int *code, ...) {
    (void)comm, (void)code;
    if (kind < 0 && --kind)
        setcontext(&context);
    if (kind == 0)
        siglongjmp(escape, 1);
    if (kind == 1)
        _longjmp(escape, 1);
    longjmp(escape, 1);
}

__attribute__((noinline)) static void barrier_far_down(void) {
    volatile char room[20000];
    room[0] = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    (void)room[0];
}

__attribute__((noinline)) static void jump_from_far_down(void) {
    volatile char room[20000];
    for (unsigned i = 0; i < sizeof room; i++)
        room[i] = 'A';
    siglongjmp(escape, 1);
}

static void leave_by_context(void) {
    kind = -1;
    getcontext(&context);
    if (kind == -1)
        MPI_Bcast(&kind, 1, MPI_INT, 99, MPI_COMM_WORLD);
    if (sigsetjmp(escape, 0) == 0)
        jump_from_far_down();
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Errhandler jumping;
    MPI_Comm_create_errhandler(handler, &jumping);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, jumping);
    for (kind = 0; kind < 3; kind++) {
        if (sigsetjmp(escape, kind == 0) == 0)
            MPI_Bcast(&kind, 1, MPI_INT, 99, MPI_COMM_WORLD);
        SPUR_SECTION("afterwards");
        barrier_far_down();
    }
    if (argc > 1)
        leave_by_context();
    return MPI_Finalize();
}
