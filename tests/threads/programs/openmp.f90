! A lock and an uneven loop in Fortran, with the waits that the program measures itself.
module uneven_threads
    use, intrinsic :: iso_c_binding, only: c_int
    use omp_lib
    implicit none

    interface
        function usleep(microseconds) bind(c) result(status)
            import :: c_int
            integer(c_int), value :: microseconds
            integer(c_int) :: status
        end function
    end interface

contains

    subroutine work_ms(ms)
        integer, intent(in) :: ms
        if (usleep(int(1000 * ms, c_int)) /= 0) error stop "interrupted"
    end subroutine

    subroutine sweep(lock_s, barrier_s)
        double precision, intent(out) :: lock_s, barrier_s
        double precision :: asked(0:1), released(0:1), arrived(0:1)
        integer(omp_lock_kind) :: lock
        integer :: i
        call omp_init_lock(lock)
        !$omp parallel do num_threads(2) schedule(static, 1)
        do i = 0, 1
            asked(i) = omp_get_wtime()
            call omp_set_lock(lock)
            call work_ms(200)
            released(i) = omp_get_wtime()
            call omp_unset_lock(lock)
            arrived(i) = omp_get_wtime()
        end do
        !$omp end parallel do
        call omp_destroy_lock(lock)
        lock_s = max(minval(released) - asked(maxloc(released, 1) - 1), 0d0)
        barrier_s = abs(arrived(0) - arrived(1))
    end subroutine

end module

program openmp
    use uneven_threads
    implicit none
    double precision :: lock_s, barrier_s
    call sweep(lock_s, barrier_s)
    print '(a, es12.5, a, es12.5, a)', '{"lock_s": ', lock_s, ', "thread_barrier_s": ', barrier_s, '}'
end program
