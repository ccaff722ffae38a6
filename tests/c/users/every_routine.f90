! Calls what the Fortran example leaves out, and stops with a number at the first wrong answer.
module hearing
    use, intrinsic :: iso_c_binding
    implicit none
    integer(c_int64_t), volatile :: heard_limit = 0
contains
    subroutine hear(use_bytes, limit_bytes, context) bind(c)
        integer(c_int64_t), value :: use_bytes, limit_bytes
        type(c_ptr), value :: context
        if (use_bytes > limit_bytes .and. .not. c_associated(context)) heard_limit = limit_bytes
    end subroutine
end module

program every_routine
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use hearing
    use reclaim
    implicit none
    integer(int64), parameter :: mib = 2**20
    real(real64), allocatable, volatile :: field(:)
    character(40) :: name = 'fields.jsonl'
    type(rc_log) :: log
    type(rc_scope) :: scope
    type(rc_measurement) :: m
    integer :: stat

    call rc_scope_begin(scope, stat)
    call rc_limit_set(20*mib, hear)
    allocate (field(40*mib/8), source=1.0_real64)
    do while (heard_limit /= 20*mib)
        call rc_scope_read(scope, m)
        if (m%seconds > 60) error stop 1
    end do
    deallocate (field)
    call rc_scope_end(scope, m)
    if (.not. m%host%valid .or. m%gpu_count /= 0) error stop 2
    if (m%host%peak_bytes + m%host%tolerance_bytes < 40*mib) error stop 3
    call rc_scope_end(scope, m, stat)
    if (rc_status_text(stat) /= 'invalid argument' .or. m%host%valid) error stop 4
    if (rc_last_error() /= '') error stop 5
    call rc_limit_set('8', stat=stat)
    if (stat == rc_ok .or. index(rc_last_error(), "'8'") == 0) error stop 6

    call rc_log_open(log, name)
    call rc_log_row(log, [rc_field('big', 2_int64**40), rc_field('half', 0.5), &
                          rc_field('name ', name), rc_field('flag', .true.)])
    call rc_log_row(log, [rc_field('long', repeat('x', 3000))], stat)
    if (rc_status_text(stat) /= 'too large') error stop 7
    call rc_log_row(log)
    call rc_log_close(log)
    call rc_log_close(log, stat)
    if (stat /= rc_ok) error stop 8
    print '(a, 1x, i0)', rc_version(), c_sizeof(m)
end program
