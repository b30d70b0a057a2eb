! Spends its time in a module procedure.
module physics
  implicit none
contains
  subroutine relax(x)
    real, intent(inout) :: x
    integer :: i
    do i = 1, 1000000
      x = x*0.5 + 1.0
    end do
  end subroutine
end module

program hot
  use physics
  implicit none
  real :: x = 0, seconds = 0
  do while (seconds < 0.6)
    call relax(x)
    call cpu_time(seconds)
  end do
end program
