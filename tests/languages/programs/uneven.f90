! As uneven.c. Built with -frecursive -fstack-arrays, `advance` has a frame of 4 MB and `smooth` one that varies.
program uneven
  use mpi_f08
  implicit none
  integer :: rank, step, steps
  character(len=16) :: argument
  double precision :: total
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call get_command_argument(1, argument)
  read (argument, *) steps
  total = 0
  do step = 1, steps
    call advance(rank, step, total)
    call residual(total) ! calls
  end do
  call MPI_Finalize()
end program uneven

recursive subroutine advance(rank, step, total)
  implicit none
  integer, intent(in) :: rank, step
  double precision, intent(inout) :: total
  double precision :: work(500000)
  work(1) = total
  call advect(10, work)
  call smooth(rank, 1000*step, work)
  total = work(1)
end subroutine advance

subroutine smooth(rank, n, work)
  implicit none
  integer, intent(in) :: rank, n
  double precision, intent(inout) :: work(1)
  double precision :: copy(n)
  copy(1) = work(1)
  call pressure(merge(20, 5, rank == 1), copy)
  work(1) = copy(1)
end subroutine smooth

subroutine pressure(ms, work)
  implicit none
  integer, intent(in) :: ms
  double precision, intent(inout) :: work(1)
  double precision, volatile :: sink
  double precision :: start, now
  integer :: i
  call cpu_time(start)
  now = start
  sink = work(1)
  do while (now < start + 1d-3*ms)
    do i = 1, 20000
      sink = sink + i ! hot
    end do
    call cpu_time(now)
  end do
end subroutine pressure

subroutine advect(ms, work)
  implicit none
  integer, intent(in) :: ms
  double precision, intent(inout) :: work(1)
  double precision, volatile :: sink
  double precision :: start, now
  integer :: i
  call cpu_time(start)
  now = start
  sink = work(1)
  do while (now < start + 1d-3*ms)
    do i = 1, 20000
      sink = sink - i
    end do
    call cpu_time(now)
  end do
end subroutine advect

subroutine residual(total)
  use mpi_f08
  implicit none
  double precision, intent(inout) :: total
  double precision :: whole
  call MPI_Allreduce(total, whole, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD) ! waits
  total = whole/1d9
end subroutine residual
