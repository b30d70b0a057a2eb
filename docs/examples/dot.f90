! A dot product over all ranks, with stages, events and flops.
!
!     mpifort $(pkg-config --variable=fortran_source spur) dot.f90 $(pkg-config --libs spur) -o dot
!     spur record -- mpirun -np 2 ./dot
program dot
    use mpi_f08
    use spur
    implicit none
    integer, parameter :: length = 1000
    character(len=32) :: stage_name = "Solve"
    double precision :: values(length), total
    type(spur_event) :: multiply
    integer :: rank, step

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    multiply = spur_event_register("multiply")
    values = rank + 1

    call spur_stage_push(stage_name)
    do step = 1, 10
        call spur_event_begin(multiply)
        total = dot_product(values, values)
        call spur_flops(2*length)
        call spur_event_end(multiply)

        call spur_event_begin("sum")
        call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD)
        call spur_event_end("sum")
    end do
    call spur_stage_pop()

    if (rank == 0) print "(i0)", nint(total)
    call MPI_Finalize()
end program
