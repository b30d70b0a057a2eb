! A module procedure and an external one, for -finstrument-functions. It also marks steps and a snapshot.
module physics
    implicit none
contains
    subroutine advance(state)
        real, intent(inout) :: state
        interface
            subroutine rescale(state)
                real, intent(inout) :: state
            end subroutine
        end interface
        call rescale(state)
    end subroutine
end module

subroutine rescale(state)
    implicit none
    real, intent(inout) :: state
    state = 2 * state
end subroutine

program procedures
    use physics
    use spur
    implicit none
    real :: state = 1
    integer :: step
    do step = 1, 4
        call spur_step()
        call advance(state)
        if (step == 3) call spur_snapshot()
    end do
    call spur_steps_end()
    print '(i0)', nint(state)
    stop
end program
