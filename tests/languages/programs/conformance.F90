! The calls of tests/end_to_end/programs/conformance.c, in the same order. Define MPIF_H, USE_MPI or USE_MPI_F08 to
! choose the binding.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define STATUSES(name, count) type(MPI_Status) :: name(count)
#define FIELD(status, field) status%field
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define STATUSES(name, count) integer :: name(MPI_STATUS_SIZE, count)
#define FIELD(status, field) status(field)
#endif
#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

program conformance
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    integer :: rank, next, previous, error
    integer, save :: out(256) = 0, in(256) = 0, attached(1024) = 0

    call MPI_Init(error)
    call MPI_Comm_rank(WORLD, rank, error)
    next = mod(rank + 1, 3)
    previous = mod(rank + 2, 3)
    call blocking()
    call completion()
    call persistent_and_matched()
    call collectives()
    call communicators()
    call inter_communicator()
    call MPI_Finalize(error)

contains

    subroutine blocking()
        HANDLE(MPI_Request) :: request
        HANDLE(MPI_Datatype) :: strided
        STATUS(status)
        call MPI_Buffer_attach(attached, 4096, error)
        call MPI_Bsend(out, 1, MPI_INTEGER, next, 1, WORLD, error)
        call MPI_Recv(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, status, error)
        if (FIELD(status, MPI_SOURCE) /= previous .or. FIELD(status, MPI_TAG) /= 1) call MPI_Abort(WORLD, 1, error)
        call MPI_Irecv(in, 100, MPI_INTEGER, previous, 2, WORLD, request, error)
        call MPI_Ssend(out, 2, MPI_INTEGER, next, 2, WORLD, error)
        call MPI_Wait(request, IGNORE, error)
        call MPI_Irecv(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, 3, WORLD, request, error)
        call MPI_Barrier(WORLD, error)
        call MPI_Rsend(out, 3, MPI_INTEGER, next, 3, WORLD, error)
        call MPI_Wait(request, status, error)
        call MPI_Sendrecv(out, 4, MPI_INTEGER, next, 4, in, 100, MPI_INTEGER, previous, 4, WORLD, IGNORE, error)
        call MPI_Sendrecv_replace(in, 5, MPI_INTEGER, next, 5, previous, 5, WORLD, IGNORE, error)
        call MPI_Send(out, 1, MPI_INTEGER, MPI_PROC_NULL, 6, WORLD, error)
        call MPI_Recv(in, 1, MPI_INTEGER, MPI_PROC_NULL, 6, WORLD, IGNORE, error)

        call MPI_Type_vector(3, 2, 5, MPI_INTEGER, strided, error)
        call MPI_Type_commit(strided, error)
        call MPI_Sendrecv(out, 2, strided, 0, 7, in, 100, MPI_INTEGER, 0, 7, MPI_COMM_SELF, IGNORE, error)
        call MPI_Type_free(strided, error)
    end subroutine

    ! Leaves both requests complete, so that the next call that tests them succeeds at once.
    subroutine start_pair(tag, requests)
        integer, intent(in) :: tag
        HANDLE(MPI_Request), intent(inout) :: requests(3)
        STATUS(status)
        logical :: done
        integer :: i
        call MPI_Irecv(in, 100, MPI_INTEGER, previous, tag, WORLD, requests(1), error)
        call MPI_Issend(out, 1, MPI_INTEGER, next, tag, WORLD, requests(2), error)
        do i = 1, 2
            done = .false.
            do while (.not. done)
                call MPI_Request_get_status(requests(i), done, status, error)
            end do
        end do
    end subroutine

    subroutine completion()
        HANDLE(MPI_Request) :: requests(3)
        STATUSES(statuses, 3)
        logical :: flag
        integer :: which, indices(3)
        call start_pair(10, requests)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
        call start_pair(11, requests)
        call MPI_Testall(2, requests, flag, statuses, error)
        call start_pair(12, requests)
        call MPI_Waitany(2, requests, which, IGNORE, error)
        call MPI_Testany(2, requests, which, flag, IGNORE, error)
        call start_pair(13, requests)
        call MPI_Test(requests(1), flag, IGNORE, error)
        call MPI_Waitsome(2, requests, which, indices, MPI_STATUSES_IGNORE, error)
        call start_pair(14, requests)
        call MPI_Wait(requests(2), IGNORE, error)
        call MPI_Testsome(2, requests, which, indices, statuses, error)
        call MPI_Waitany(2, requests, which, IGNORE, error)

        call MPI_Isend(out, 1, MPI_INTEGER, next, 15, WORLD, requests(1), error)
        call MPI_Isend(out, 1, MPI_INTEGER, MPI_PROC_NULL, 15, WORLD, requests(2), error)
        call MPI_Ibsend(out, 2, MPI_INTEGER, next, 16, WORLD, requests(3), error)
        call MPI_Recv(in, 100, MPI_INTEGER, previous, 16, WORLD, IGNORE, error)
        call MPI_Recv(in, 100, MPI_INTEGER, previous, 15, WORLD, IGNORE, error)
        call MPI_Waitall(3, requests, MPI_STATUSES_IGNORE, error)

        call MPI_Irecv(in, 100, MPI_INTEGER, previous, 17, WORLD, requests(1), error)
        call MPI_Cancel(requests(1), error)
        call MPI_Wait(requests(1), IGNORE, error)
        call MPI_Isend(out, 1, MPI_INTEGER, next, 18, WORLD, requests(1), error)
        call MPI_Request_free(requests(1), error)
        call MPI_Probe(previous, 18, WORLD, IGNORE, error)
        call MPI_Iprobe(previous, 18, WORLD, flag, IGNORE, error)
        call MPI_Recv(in, 100, MPI_INTEGER, previous, 18, WORLD, IGNORE, error)
    end subroutine

    subroutine persistent_and_matched()
        HANDLE(MPI_Request) :: requests(2)
        HANDLE(MPI_Message) :: message
        call MPI_Recv_init(in, 100, MPI_INTEGER, MPI_ANY_SOURCE, 20, WORLD, requests(1), error)
        call MPI_Send_init(out, 6, MPI_INTEGER, next, 20, WORLD, requests(2), error)
        call MPI_Startall(2, requests, error)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
        call MPI_Start(requests(1), error)
        call MPI_Start(requests(2), error)
        call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
        call MPI_Wait(requests(1), IGNORE, error)
        call MPI_Request_free(requests(1), error)
        call MPI_Request_free(requests(2), error)

        call MPI_Bsend(out, 1, MPI_INTEGER, next, 21, WORLD, error)
        call MPI_Bsend(out, 2, MPI_INTEGER, next, 22, WORLD, error)
        call MPI_Mprobe(previous, 21, WORLD, message, IGNORE, error)
        call MPI_Mrecv(in, 100, MPI_INTEGER, message, IGNORE, error)
        call MPI_Mprobe(previous, 22, WORLD, message, IGNORE, error)
        call MPI_Imrecv(in, 100, MPI_INTEGER, message, requests(1), error)
        call MPI_Wait(requests(1), IGNORE, error)
    end subroutine

    subroutine collectives()
        integer, parameter :: counts(3) = [1, 2, 3], places(3) = [0, 16, 32]
        integer :: own(3)
        HANDLE(MPI_Datatype) :: types(3)
        HANDLE(MPI_Request) :: request
        own = rank + 1
        types = MPI_INTEGER
        call MPI_Bcast(out, 2, MPI_INTEGER, 1, WORLD, error)
        call MPI_Scatter(out, 2, MPI_INTEGER, in, 2, MPI_INTEGER, 1, WORLD, error)
        call MPI_Scatterv(out, counts, places, MPI_INTEGER, in, rank + 1, MPI_INTEGER, 1, WORLD, error)
        if (rank == 1) then
            call MPI_Gather(MPI_IN_PLACE, 2, MPI_INTEGER, in, 2, MPI_INTEGER, 1, WORLD, error)
        else
            call MPI_Gather(out, 2, MPI_INTEGER, in, 2, MPI_INTEGER, 1, WORLD, error)
        end if
        call MPI_Gatherv(out, rank + 1, MPI_INTEGER, in, counts, places, MPI_INTEGER, 1, WORLD, error)
        call MPI_Reduce(out, in, 2, MPI_INTEGER, MPI_SUM, 1, WORLD, error)
        call MPI_Allgather(out, 2, MPI_INTEGER, in, 2, MPI_INTEGER, WORLD, error)
        call MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, places, MPI_INTEGER, WORLD, error)
        call MPI_Alltoall(out, 2, MPI_INTEGER, in, 2, MPI_INTEGER, WORLD, error)
        call MPI_Alltoallv(out, counts, places, MPI_INTEGER, in, own, places, MPI_INTEGER, WORLD, error)
        call MPI_Alltoallw(out, counts, places, types, in, own, places, types, WORLD, error)
        call MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_INTEGER, MPI_MAX, WORLD, error)
        call MPI_Reduce_scatter(out, in, counts, MPI_INTEGER, MPI_SUM, WORLD, error)
        call MPI_Reduce_scatter_block(out, in, 2, MPI_INTEGER, MPI_SUM, WORLD, error)
        call MPI_Scan(out, in, 2, MPI_INTEGER, MPI_SUM, WORLD, error)
        call MPI_Exscan(out, in, 2, MPI_INTEGER, MPI_SUM, WORLD, error)
        call MPI_Iallreduce(out, in, 2, MPI_INTEGER, MPI_SUM, WORLD, request, error)
        call MPI_Wait(request, IGNORE, error)
    end subroutine

    ! Names the communicator, shifts a message round it, and frees it.
    subroutine exercise(communicator, name)
        HANDLE(MPI_Comm), intent(inout) :: communicator
        character(*), intent(in) :: name
        integer :: own, members
        if (communicator == MPI_COMM_NULL) return
        call MPI_Comm_set_name(communicator, name, error)
        call MPI_Comm_rank(communicator, own, error)
        call MPI_Comm_size(communicator, members, error)
        call MPI_Sendrecv(out, 1, MPI_INTEGER, mod(own + 1, members), 30, in, 1, MPI_INTEGER, MPI_ANY_SOURCE, 30, &
                          communicator, IGNORE, error)
        call MPI_Comm_free(communicator, error)
    end subroutine

    subroutine communicators()
        HANDLE(MPI_Comm) :: made, grid
        HANDLE(MPI_Group) :: everyone, ends
        HANDLE(MPI_Request) :: request
        integer :: round
        call MPI_Comm_group(WORLD, everyone, error)
        call MPI_Group_incl(everyone, 2, [2, 0], ends, error)
        call MPI_Comm_dup(WORLD, made, error)
        call exercise(made, "dup")
        call MPI_Comm_idup(WORLD, made, request, error)
        call MPI_Wait(request, IGNORE, error)
        call exercise(made, "idup")
        call MPI_Comm_split(WORLD, merge(1, 0, rank == 1), -rank, made, error)
        call exercise(made, "split")
        call MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, made, error)
        call exercise(made, "shared")
        call MPI_Comm_create(WORLD, ends, made, error)
        call exercise(made, "create")
        do round = 1, merge(0, 2, rank == 1)
            call MPI_Comm_create_group(WORLD, ends, 0, made, error)
            call exercise(made, "group")
        end do
        call MPI_Cart_create(WORLD, 2, [3, 1], [.true., .false.], .false., grid, error)
        call MPI_Cart_sub(grid, [.true., .false.], made, error)
        call exercise(made, "row")
        call exercise(grid, "grid")
        call MPI_Graph_create(WORLD, 3, [1, 2, 3], [1, 2, 0], .false., made, error)
        call exercise(made, "graph")
        call MPI_Group_free(ends, error)
        call MPI_Group_free(everyone, error)
    end subroutine

    ! Rank 0 on one side, and ranks 1 and 2 on the other.
    subroutine inter_communicator()
        HANDLE(MPI_Comm) :: side, inter, merged
        integer, parameter :: roots(0:2) = [1, MPI_PROC_NULL, MPI_ROOT]
        call MPI_Comm_split(WORLD, min(rank, 1), rank, side, error)
        call MPI_Intercomm_create(side, 0, WORLD, merge(1, 0, rank == 0), 40, inter, error)
        call MPI_Comm_set_name(inter, "inter", error)
        if (rank == 0) call MPI_Send(out, 1, MPI_INTEGER, 1, 41, inter, error)
        if (rank == 2) call MPI_Recv(in, 1, MPI_INTEGER, 0, 41, inter, IGNORE, error)
        call MPI_Bcast(out, 1, MPI_INTEGER, roots(rank), inter, error)
        call MPI_Intercomm_merge(inter, rank > 0, merged, error)
        call exercise(merged, "merged")
    end subroutine
end program
