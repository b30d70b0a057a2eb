! Each of the module's calls for counters, settings and pauses, and an allocation of 8 MB.
program fields
    use, intrinsic :: iso_fortran_env, only: int64
    use spur
    implicit none
    type(spur_event) :: step
    type(spur_counter) :: cells
    double precision, allocatable, volatile :: values(:)

    step = spur_event_register("step")
    cells = spur_counter_register("cells ", "cell ")
    call spur_event_begin(step)
    allocate (values(1000000))
    call spur_count(cells, 1)
    call spur_count(cells, 20.0)
    call spur_count(cells, 300d0)
    call spur_count(cells, 4000_int64)
    call spur_cpu_to_gpu(16d0)
    call spur_gpu_to_cpu(8d0)
    call spur_gpu_flops(5d0)
    call spur_gpu_time(0.5d0)
    call spur_event_set_dof(step, 1, 9d0)
    call spur_event_set_error(step, 2, 0.25d0)
    call spur_pause()
    call spur_count(cells, 50000)
    call spur_resume()
    call spur_event_end(step)
    call spur_event_pause(step)
    call spur_event_begin(step)
    call spur_event_end(step)
    call spur_event_resume(step)
    call spur_event_set_visible(step, .false.)
    call spur_stage_set_visible(spur_stage_register("Main Stage"), .false.)
end program
