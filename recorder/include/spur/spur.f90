! spur's API for Fortran; spur.h says what the calls mean. A compiled module suits only one compiler, so compile this
! file, which is standard Fortran 2003, with your program:
!
!     mpifort $(pkg-config --variable=fortran_source spur) app.f90 $(pkg-config --libs spur)
!
! Names are ordinary strings, and lose their trailing blanks. The calls that begin, end and push also take a name, which
! is then looked up each time. spur_flops and spur_count take any real or integer; other amounts are double precision.
module spur
    use, intrinsic :: iso_c_binding, only: c_char, c_double, c_float, c_int, c_int32_t, c_int64_t, c_null_char
    implicit none
    private
    public :: spur_event, spur_event_register, spur_event_begin, spur_event_end
    public :: spur_stage, spur_stage_register, spur_stage_push, spur_stage_pop
    public :: spur_flops, spur_counter, spur_counter_register, spur_count
    public :: spur_cpu_to_gpu, spur_gpu_to_cpu, spur_gpu_flops, spur_gpu_time
    public :: spur_event_set_dof, spur_event_set_error, spur_event_set_visible, spur_stage_set_visible
    public :: spur_event_pause, spur_event_resume, spur_pause, spur_resume
    public :: spur_step, spur_steps_end, spur_snapshot, spur_sampling_start, spur_sampling_stop

    type :: spur_event
        integer(c_int32_t), private :: handle = 0
    end type

    type :: spur_stage
        integer(c_int32_t), private :: handle = 0
    end type

    type :: spur_counter
        integer(c_int32_t), private :: handle = 0
    end type

    interface spur_event_begin
        module procedure begin_by_handle, begin_by_name
    end interface

    interface spur_event_end
        module procedure end_by_handle, end_by_name
    end interface

    interface spur_stage_push
        module procedure push_by_handle, push_by_name
    end interface

    interface spur_flops
        module procedure flops_double, flops_float, flops_int32, flops_int64
    end interface

    interface spur_count
        module procedure count_double, count_float, count_int32, count_int64
    end interface

    interface
        function c_event_register(name) bind(c, name="spur_event_register")
            import :: c_char, c_int32_t
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int32_t) :: c_event_register
        end function

        subroutine c_event_begin(event) bind(c, name="spur_event_begin")
            import :: c_int32_t
            integer(c_int32_t), value :: event
        end subroutine

        subroutine c_event_end(event) bind(c, name="spur_event_end")
            import :: c_int32_t
            integer(c_int32_t), value :: event
        end subroutine

        function c_stage_register(name) bind(c, name="spur_stage_register")
            import :: c_char, c_int32_t
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int32_t) :: c_stage_register
        end function

        subroutine c_stage_push(stage) bind(c, name="spur_stage_push")
            import :: c_int32_t
            integer(c_int32_t), value :: stage
        end subroutine

        subroutine spur_stage_pop() bind(c, name="spur_stage_pop")
        end subroutine

        subroutine c_flops(count) bind(c, name="spur_flops")
            import :: c_double
            real(c_double), value :: count
        end subroutine

        function c_counter_register(name, unit) bind(c, name="spur_counter_register")
            import :: c_char, c_int32_t
            character(kind=c_char), intent(in) :: name(*), unit(*)
            integer(c_int32_t) :: c_counter_register
        end function

        subroutine c_count(counter, amount) bind(c, name="spur_count")
            import :: c_double, c_int32_t
            integer(c_int32_t), value :: counter
            real(c_double), value :: amount
        end subroutine

        subroutine spur_cpu_to_gpu(bytes) bind(c, name="spur_cpu_to_gpu")
            import :: c_double
            real(c_double), value :: bytes
        end subroutine

        subroutine spur_gpu_to_cpu(bytes) bind(c, name="spur_gpu_to_cpu")
            import :: c_double
            real(c_double), value :: bytes
        end subroutine

        subroutine spur_gpu_flops(count) bind(c, name="spur_gpu_flops")
            import :: c_double
            real(c_double), value :: count
        end subroutine

        subroutine spur_gpu_time(seconds) bind(c, name="spur_gpu_time")
            import :: c_double
            real(c_double), value :: seconds
        end subroutine

        subroutine c_event_set_dof(event, field, amount) bind(c, name="spur_event_set_dof")
            import :: c_double, c_int, c_int32_t
            integer(c_int32_t), value :: event
            integer(c_int), value :: field
            real(c_double), value :: amount
        end subroutine

        subroutine c_event_set_error(event, field, amount) bind(c, name="spur_event_set_error")
            import :: c_double, c_int, c_int32_t
            integer(c_int32_t), value :: event
            integer(c_int), value :: field
            real(c_double), value :: amount
        end subroutine

        subroutine c_event_set_visible(event, visible) bind(c, name="spur_event_set_visible")
            import :: c_int, c_int32_t
            integer(c_int32_t), value :: event
            integer(c_int), value :: visible
        end subroutine

        subroutine c_stage_set_visible(stage, visible) bind(c, name="spur_stage_set_visible")
            import :: c_int, c_int32_t
            integer(c_int32_t), value :: stage
            integer(c_int), value :: visible
        end subroutine

        subroutine c_event_pause(event) bind(c, name="spur_event_pause")
            import :: c_int32_t
            integer(c_int32_t), value :: event
        end subroutine

        subroutine c_event_resume(event) bind(c, name="spur_event_resume")
            import :: c_int32_t
            integer(c_int32_t), value :: event
        end subroutine

        subroutine spur_pause() bind(c, name="spur_pause")
        end subroutine

        subroutine spur_resume() bind(c, name="spur_resume")
        end subroutine

        subroutine spur_step() bind(c, name="spur_step")
        end subroutine

        subroutine spur_steps_end() bind(c, name="spur_steps_end")
        end subroutine

        subroutine spur_snapshot() bind(c, name="spur_snapshot")
        end subroutine

        subroutine spur_sampling_start() bind(c, name="spur_sampling_start")
        end subroutine

        subroutine spur_sampling_stop() bind(c, name="spur_sampling_stop")
        end subroutine
    end interface

contains

    ! All of these are recursive so that several threads may be in them at once, whatever the compiler's options.

    recursive function spur_event_register(name) result(event)
        character(*), intent(in) :: name
        type(spur_event) :: event
        event%handle = c_event_register(trim(name)//c_null_char)
    end function

    recursive subroutine begin_by_handle(event)
        type(spur_event), intent(in) :: event
        call c_event_begin(event%handle)
    end subroutine

    recursive subroutine begin_by_name(name)
        character(*), intent(in) :: name
        call begin_by_handle(spur_event_register(name))
    end subroutine

    recursive subroutine end_by_handle(event)
        type(spur_event), intent(in) :: event
        call c_event_end(event%handle)
    end subroutine

    recursive subroutine end_by_name(name)
        character(*), intent(in) :: name
        call end_by_handle(spur_event_register(name))
    end subroutine

    recursive function spur_stage_register(name) result(stage)
        character(*), intent(in) :: name
        type(spur_stage) :: stage
        stage%handle = c_stage_register(trim(name)//c_null_char)
    end function

    recursive subroutine push_by_handle(stage)
        type(spur_stage), intent(in) :: stage
        call c_stage_push(stage%handle)
    end subroutine

    recursive subroutine push_by_name(name)
        character(*), intent(in) :: name
        call push_by_handle(spur_stage_register(name))
    end subroutine

    recursive subroutine flops_double(count)
        real(c_double), intent(in) :: count
        call c_flops(count)
    end subroutine

    recursive subroutine flops_float(count)
        real(c_float), intent(in) :: count
        call c_flops(real(count, c_double))
    end subroutine

    recursive subroutine flops_int32(count)
        integer(c_int32_t), intent(in) :: count
        call c_flops(real(count, c_double))
    end subroutine

    recursive subroutine flops_int64(count)
        integer(c_int64_t), intent(in) :: count
        call c_flops(real(count, c_double))
    end subroutine

    recursive function spur_counter_register(name, unit) result(counter)
        character(*), intent(in) :: name, unit
        type(spur_counter) :: counter
        counter%handle = c_counter_register(trim(name)//c_null_char, trim(unit)//c_null_char)
    end function

    recursive subroutine count_double(counter, amount)
        type(spur_counter), intent(in) :: counter
        real(c_double), intent(in) :: amount
        call c_count(counter%handle, amount)
    end subroutine

    recursive subroutine count_float(counter, amount)
        type(spur_counter), intent(in) :: counter
        real(c_float), intent(in) :: amount
        call c_count(counter%handle, real(amount, c_double))
    end subroutine

    recursive subroutine count_int32(counter, amount)
        type(spur_counter), intent(in) :: counter
        integer(c_int32_t), intent(in) :: amount
        call c_count(counter%handle, real(amount, c_double))
    end subroutine

    recursive subroutine count_int64(counter, amount)
        type(spur_counter), intent(in) :: counter
        integer(c_int64_t), intent(in) :: amount
        call c_count(counter%handle, real(amount, c_double))
    end subroutine

    ! Fields count from 0, as in C and in PETSc.
    recursive subroutine spur_event_set_dof(event, field, amount)
        type(spur_event), intent(in) :: event
        integer, intent(in) :: field
        real(c_double), intent(in) :: amount
        call c_event_set_dof(event%handle, int(field, c_int), amount)
    end subroutine

    recursive subroutine spur_event_set_error(event, field, amount)
        type(spur_event), intent(in) :: event
        integer, intent(in) :: field
        real(c_double), intent(in) :: amount
        call c_event_set_error(event%handle, int(field, c_int), amount)
    end subroutine

    recursive subroutine spur_event_set_visible(event, visible)
        type(spur_event), intent(in) :: event
        logical, intent(in) :: visible
        call c_event_set_visible(event%handle, merge(1_c_int, 0_c_int, visible))
    end subroutine

    recursive subroutine spur_stage_set_visible(stage, visible)
        type(spur_stage), intent(in) :: stage
        logical, intent(in) :: visible
        call c_stage_set_visible(stage%handle, merge(1_c_int, 0_c_int, visible))
    end subroutine

    recursive subroutine spur_event_pause(event)
        type(spur_event), intent(in) :: event
        call c_event_pause(event%handle)
    end subroutine

    recursive subroutine spur_event_resume(event)
        type(spur_event), intent(in) :: event
        call c_event_resume(event%handle)
    end subroutine
end module
