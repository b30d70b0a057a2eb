! Rank 0 alone works out the statistics of each step. With any argument, each rank does its own part.
program root_only
    use mpi_f08
    implicit none
    integer :: rank, step
    real(8) :: state

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    state = 1
    do step = 1, 150
        call advect(3000000, state)
        if (command_argument_count() > 0) then
            call gather_statistics(2000000, state)
        else if (rank == 0) then
            call gather_statistics(4000000, state)
        end if
        call MPI_Bcast(state, 1, MPI_REAL8, 0, MPI_COMM_WORLD)
    end do
    call MPI_Finalize()
end program

subroutine advect(cells, state)
    implicit none
    integer, intent(in) :: cells
    real(8), intent(inout) :: state
    integer :: cell
    do cell = 1, cells
        state = state * 0.999999d0 + 1d-7
    end do
end subroutine

subroutine gather_statistics(cells, state)
    implicit none
    integer, intent(in) :: cells
    real(8), intent(inout) :: state
    integer :: cell
    do cell = 1, cells
        state = state * 0.999998d0 + 2d-7
    end do
end subroutine
