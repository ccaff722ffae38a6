! A simulation that keeps too much: it logs each step, and stops in time.
!
!     gfortran $(pkg-config --variable=fortran_module reclaim) simulate.f90 \
!         $(pkg-config --libs reclaim) -o simulate
!     ./simulate && reclaim report simulate.csv
program simulate
    use, intrinsic :: iso_fortran_env, only: error_unit, real64
    use reclaim
    implicit none

    integer, parameter :: most_steps = 200, cells = 2**18, sweeps = 2, mib = 2**20
    type :: snapshot
        real(real64), allocatable :: field(:)
    end type
    type(snapshot), allocatable :: history(:)
    type(rc_log) :: log
    type(rc_scope) :: scope
    type(rc_measurement) :: m
    type(rc_reading) :: trimmed
    integer :: step, stat

    call rc_limit_set('100M', stat=stat)
    if (stat == rc_ok) call rc_log_open(log, 'simulate.csv', stat)
    if (stat /= rc_ok) then
        write (error_unit, '(a)') rc_last_error()
        stop 1
    end if

    call rc_scope_begin(scope)
    allocate (history(0:most_steps))
    allocate (history(0)%field(cells), source=0.0_real64)
    history(0)%field(1) = 1
    step = 0
    do while (step < most_steps .and. .not. rc_limit_reached())
        step = step + 1
        history(step)%field = history(step - 1)%field
        call smooth(history(step)%field)
        call rc_log_row(log, [rc_field('step', step), rc_field('heat', history(step)%field(2))])
    end do
    deallocate (history)
    trimmed = rc_trim()
    call rc_scope_end(scope, m)

    print '(i0, a, f0.2, a, sp, i0, a, i0, a)', step, ' steps in ', m%seconds, ' s: peak ', &
        m%host%peak_bytes/mib, ' MiB, ', m%host%delta_bytes/mib, ' MiB at the end'
    call rc_limit_clear()
    call rc_log_close(log)

contains

    subroutine smooth(field)
        real(real64), intent(inout) :: field(:)
        integer :: sweep, i
        do sweep = 1, sweeps
            do i = 2, size(field) - 1
                field(i) = (field(i - 1) + field(i + 1) + 1e-9_real64)/2
            end do
        end do
    end subroutine

end program
