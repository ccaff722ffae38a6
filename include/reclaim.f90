! reclaim for Fortran. Compile this file with your program, and link with -lreclaim.
!
! reclaim.h documents each function and field. Every status is 0 (rc_ok) on success. Sizes are bytes,
! as integer(int64). Trailing blanks are dropped from paths, names and text.
module reclaim
    use, intrinsic :: iso_c_binding
    implicit none
    private

    public :: rc_ok, rc_max_gpus, rc_reading, rc_host_usage, rc_gpu_usage, rc_measurement
    public :: rc_version, rc_status_text, rc_trim
    public :: rc_scope, rc_scope_begin, rc_scope_read, rc_scope_end

    integer, parameter :: rc_ok = 0
    integer, parameter :: rc_max_gpus = 32

    ! These four have the layout of version 0.1, which rc_scope_read and rc_scope_end always write.
    type, bind(c) :: rc_reading
        integer(c_int64_t) :: value
        logical(c_bool) :: valid
    end type

    type, bind(c) :: rc_host_usage
        logical(c_bool) :: valid, exact
        integer(c_int64_t) :: start_bytes, end_bytes, delta_bytes, peak_bytes, tolerance_bytes
    end type

    type, bind(c) :: rc_gpu_usage
        integer(c_int) :: ordinal
        logical(c_bool) :: exact
        integer(c_int64_t) :: start_bytes, end_bytes, delta_bytes, peak_bytes, cached_bytes
        type(rc_reading) :: other_bytes, capacity_bytes
    end type

    type, bind(c) :: rc_measurement
        real(c_double) :: seconds, cpu_seconds
        type(rc_host_usage) :: host
        integer(c_size_t) :: gpu_count
        type(rc_gpu_usage) :: gpus(rc_max_gpus)
    end type
end module
