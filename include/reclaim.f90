! reclaim for Fortran 2008. Compile this file with your program, and link with -lreclaim.
!
! reclaim.h documents each routine and field. Nothing here stops the program: the optional `stat`
! is rc_ok on success. Sizes are bytes, as integer(int64). Trailing blanks are dropped from text.
module reclaim
    use, intrinsic :: iso_c_binding
    use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64
    implicit none
    private

    public :: rc_ok, rc_version, rc_status_text, rc_last_error, rc_trim
    public :: rc_reading, rc_host_usage, rc_gpu_usage, rc_measurement
    public :: rc_scope, rc_scope_begin, rc_scope_read, rc_scope_end
    public :: rc_log, rc_field, rc_log_open, rc_log_row, rc_log_close
    public :: rc_limit_callback, rc_limit_set, rc_limit_reached, rc_limit_clear

    integer, parameter :: rc_ok = 0, rc_err_limit = 8
    integer(c_int), parameter :: integer_kind = 0, real_kind = 1, text_kind = 2, flag_kind = 3

    ! These four have the layout of version 0.1, which rc_scope_read and rc_scope_end always write.
    type, bind(c) :: rc_reading
        integer(c_int64_t) :: value = 0
        logical(c_bool) :: valid = .false.
    end type

    type, bind(c) :: rc_host_usage
        logical(c_bool) :: valid = .false., exact = .false.
        integer(c_int64_t) :: start_bytes = 0, end_bytes = 0, delta_bytes = 0, peak_bytes = 0
        integer(c_int64_t) :: tolerance_bytes = 0
    end type

    type, bind(c) :: rc_gpu_usage
        integer(c_int) :: ordinal = 0
        logical(c_bool) :: exact = .false.
        integer(c_int64_t) :: start_bytes = 0, end_bytes = 0, delta_bytes = 0, peak_bytes = 0
        integer(c_int64_t) :: cached_bytes = 0
        type(rc_reading) :: other_bytes, capacity_bytes
        logical(c_bool) :: cached_known = .false., shares_ram = .false.
    end type

    type, bind(c) :: rc_measurement
        real(c_double) :: seconds = 0, cpu_seconds = 0
        type(rc_host_usage) :: host
        integer(c_size_t) :: gpu_count = 0
        type(rc_gpu_usage) :: gpus(32)
    end type

    type :: rc_scope
        type(c_ptr), private :: handle = c_null_ptr
    end type

    type :: rc_log
        type(c_ptr), private :: handle = c_null_ptr
    end type

    ! The name and the text, each ended by a NUL, have a fixed room: some compilers never free the
    ! allocatable parts of an array constructor's items, and the log would show that as a leak.
    type :: rc_field
        private
        character(kind=c_char, len=2048) :: strings
        integer :: text_at
        logical :: fits
        integer(c_int) :: kind
        integer(c_int64_t) :: whole = 0
        real(c_double) :: number = 0
    end type

    interface rc_field
        module procedure int32_field, int64_field, real32_field, real64_field
        module procedure text_field, flag_field
    end interface

    type, bind(c) :: c_field
        type(c_ptr) :: name
        integer(c_int) :: kind
        integer(c_int64_t) :: whole
        real(c_double) :: number
        type(c_ptr) :: text
    end type

    interface rc_limit_set
        module procedure limit_from_bytes, limit_from_text
    end interface

    abstract interface
        subroutine rc_limit_callback(use_bytes, limit_bytes, context) bind(c)
            import
            integer(c_int64_t), value :: use_bytes, limit_bytes
            type(c_ptr), value :: context
        end subroutine
    end interface

    interface
        type(rc_reading) function rc_trim() bind(c)
            import
        end function

        logical(c_bool) function rc_limit_reached() bind(c)
            import
        end function

        subroutine rc_limit_clear() bind(c)
        end subroutine

        type(c_ptr) function c_version() bind(c, name='rc_version')
            import
        end function

        type(c_ptr) function c_last_error() bind(c, name='rc_last_error')
            import
        end function

        type(c_ptr) function c_status_text(status) bind(c, name='rc_status_text')
            import
            integer(c_int), value :: status
        end function

        integer(c_size_t) function c_length(text) bind(c, name='strlen')
            import
            type(c_ptr), value :: text
        end function

        integer(c_int) function c_scope_begin(scope) bind(c, name='rc_scope_begin')
            import
            type(c_ptr), intent(out) :: scope
        end function

        integer(c_int) function c_scope_read(scope, measured) bind(c, name='rc_scope_read')
            import
            type(c_ptr), value :: scope
            type(rc_measurement), intent(inout) :: measured
        end function

        integer(c_int) function c_scope_end(scope, measured) bind(c, name='rc_scope_end')
            import
            type(c_ptr), value :: scope
            type(rc_measurement), intent(inout) :: measured
        end function

        integer(c_int) function c_log_open(path, log) bind(c, name='rc_log_open')
            import
            character(kind=c_char), intent(in) :: path(*)
            type(c_ptr), intent(out) :: log
        end function

        integer(c_int) function c_log_row(log, fields, count) bind(c, name='rc_log_row')
            import
            type(c_ptr), value :: log
            type(c_field), intent(in) :: fields(*)
            integer(c_size_t), value :: count
        end function

        integer(c_int) function c_log_close(log) bind(c, name='rc_log_close')
            import
            type(c_ptr), value :: log
        end function

        integer(c_int) function c_limit_parse(text, bytes) bind(c, name='rc_limit_parse')
            import
            character(kind=c_char), intent(in) :: text(*)
            integer(c_int64_t), intent(out) :: bytes
        end function

        integer(c_int) function c_limit_set(bytes, callback, context) bind(c, name='rc_limit_set')
            import
            integer(c_int64_t), value :: bytes
            type(c_funptr), value :: callback
            type(c_ptr), value :: context
        end function
    end interface

contains

    subroutine tell(status, stat)
        integer(c_int), value :: status
        integer, intent(out), optional :: stat
        if (present(stat)) stat = status
    end subroutine

    function from_c(pointer) result(text)
        type(c_ptr), intent(in) :: pointer
        character(:), allocatable :: text
        character(kind=c_char), pointer :: letters(:)
        call c_f_pointer(pointer, letters, [c_length(pointer)])
        allocate (character(size(letters)) :: text)
        if (size(letters) > 0) text = transfer(letters, text)
    end function

    function rc_version() result(text)
        character(:), allocatable :: text
        text = from_c(c_version())
    end function

    function rc_last_error() result(text)
        character(:), allocatable :: text
        text = from_c(c_last_error())
    end function

    function rc_status_text(stat) result(text)
        integer, intent(in) :: stat
        character(:), allocatable :: text
        text = from_c(c_status_text(int(stat, c_int)))
    end function

    subroutine rc_scope_begin(scope, stat)
        type(rc_scope), intent(out) :: scope
        integer, intent(out), optional :: stat
        call tell(c_scope_begin(scope%handle), stat)
    end subroutine

    subroutine rc_scope_read(scope, measured, stat)
        type(rc_scope), intent(in) :: scope
        type(rc_measurement), intent(out) :: measured
        integer, intent(out), optional :: stat
        call tell(c_scope_read(scope%handle, measured), stat)
    end subroutine

    subroutine rc_scope_end(scope, measured, stat)
        type(rc_scope), intent(inout) :: scope
        type(rc_measurement), intent(out) :: measured
        integer, intent(out), optional :: stat
        call tell(c_scope_end(scope%handle, measured), stat)
        scope%handle = c_null_ptr
    end subroutine

    type(rc_field) function text_field(name, value) result(field)
        character(*), intent(in) :: name, value
        field%strings = trim(name)//c_null_char//trim(value)//c_null_char
        field%text_at = len_trim(name) + 2
        field%fits = field%text_at + len_trim(value) <= len(field%strings)
        field%kind = text_kind
    end function

    type(rc_field) function int64_field(name, value) result(field)
        character(*), intent(in) :: name
        integer(int64), intent(in) :: value
        field = text_field(name, '')
        field%kind = integer_kind
        field%whole = value
    end function

    type(rc_field) function int32_field(name, value) result(field)
        character(*), intent(in) :: name
        integer(int32), intent(in) :: value
        field = int64_field(name, int(value, int64))
    end function

    type(rc_field) function flag_field(name, value) result(field)
        character(*), intent(in) :: name
        logical, intent(in) :: value
        field = int64_field(name, merge(1_int64, 0_int64, value))
        field%kind = flag_kind
    end function

    type(rc_field) function real64_field(name, value) result(field)
        character(*), intent(in) :: name
        real(real64), intent(in) :: value
        field = text_field(name, '')
        field%kind = real_kind
        field%number = value
    end function

    type(rc_field) function real32_field(name, value) result(field)
        character(*), intent(in) :: name
        real(real32), intent(in) :: value
        field = real64_field(name, real(value, real64))
    end function

    subroutine rc_log_open(log, path, stat)
        type(rc_log), intent(out) :: log
        character(*), intent(in) :: path
        integer, intent(out), optional :: stat
        call tell(c_log_open(trim(path)//c_null_char, log%handle), stat)
    end subroutine

    subroutine rc_log_row(log, fields, stat)
        type(rc_log), intent(in) :: log
        type(rc_field), intent(in), optional, target :: fields(:)
        integer, intent(out), optional :: stat
        type(c_field), allocatable :: row(:)
        integer :: i, count

        count = 0
        if (present(fields)) count = size(fields)
        allocate (row(count))
        do i = 1, count
            associate (field => fields(i), at => fields(i)%text_at)
                if (.not. field%fits) then
                    call tell(rc_err_limit, stat)
                    return
                end if
                row(i) = c_field(c_loc(field%strings(1:1)), field%kind, field%whole, field%number, &
                                 c_loc(field%strings(at:at)))
            end associate
        end do
        call tell(c_log_row(log%handle, row, int(count, c_size_t)), stat)
    end subroutine

    subroutine rc_log_close(log, stat)
        type(rc_log), intent(inout) :: log
        integer, intent(out), optional :: stat
        call tell(c_log_close(log%handle), stat)
        log%handle = c_null_ptr
    end subroutine

    subroutine limit_from_bytes(limit, callback, stat)
        integer(int64), intent(in) :: limit
        procedure(rc_limit_callback), optional :: callback
        integer, intent(out), optional :: stat
        type(c_funptr) :: address
        address = c_null_funptr
        if (present(callback)) address = c_funloc(callback)
        call tell(c_limit_set(limit, address, c_null_ptr), stat)
    end subroutine

    subroutine limit_from_text(limit, callback, stat)
        character(*), intent(in) :: limit
        procedure(rc_limit_callback), optional :: callback
        integer, intent(out), optional :: stat
        integer(c_int64_t) :: bytes
        integer(c_int) :: status
        status = c_limit_parse(trim(limit)//c_null_char, bytes)
        call tell(status, stat)
        if (status == rc_ok) call limit_from_bytes(bytes, callback, stat)
    end subroutine

end module
