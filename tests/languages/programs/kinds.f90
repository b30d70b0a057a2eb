! Gives the module each kind of number, and names with blanks.
program kinds
    use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
    use spur
    implicit none
    character(len=20) :: padded = "two words"
    type(spur_stage) :: stage

    stage = spur_stage_register(padded)
    call spur_stage_push(stage)
    call spur_event_begin(padded)
    call spur_flops(1_int32)
    call spur_flops(20.0_real32)
    call spur_flops(300.0_real64)
    call spur_flops(5000000000_int64)
    call spur_event_end(padded(1:9))
    call spur_stage_pop()
end program
