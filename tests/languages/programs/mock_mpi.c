/* A library with MPICH's ABI and one rank, which needs almost no stack. It says that it has MPI VERSION, and has a
 * function of MPI 4.1, which no mpi.h of Debian 12 declares. With -DUSER, a program that calls it. */
int MPI_Init(void *argc, void *argv);
int MPI_Buffer_flush(void);

#ifdef USER
int main(void) {
    return MPI_Init(0, 0) || MPI_Buffer_flush();
}
#else
#define FUNCTION(name, parameters, body)                                                                               \
    int PMPI_##name parameters {                                                                                       \
        body;                                                                                                          \
        return 0;                                                                                                      \
    }                                                                                                                  \
    extern __typeof__(PMPI_##name) MPI_##name __attribute__((alias("PMPI_" #name)));

static int is_started;

FUNCTION(Init, (void *argc, void *argv), is_started = !argc && !argv)
FUNCTION(Initialized, (int *flag), *flag = is_started)
FUNCTION(Buffer_flush, (void), )
FUNCTION(Get_version, (int *version, int *subversion), (*version = VERSION, *subversion = 0))
FUNCTION(Comm_size, (int comm, int *size), *size = comm != 0)

/* The test adds the other queries that spur makes, as names for this. */
int MPIR_Dup_fn(void) {
    return 0;
}
#endif
