! Reads a variable level by level, as a model reads its forcing, and writes the cells as raw float32.
!
!   read_levels FILE VARIABLE OUTPUT
!
! The ranks step together. Each reads every level, and writes OUTPUT.RANK.
program read_levels
  use, intrinsic :: iso_fortran_env, only: real32
  use mpi_f08
  use netcdf
  implicit none
  character(len=4096) :: path, name, output, own_output
  integer :: file, variable, dims(3), lengths(3), rank, level, unit, i
  real(real32), allocatable :: cells(:, :)

  call get_command_argument(1, path)
  call get_command_argument(2, name)
  call get_command_argument(3, output)
  call mpi_init()
  call mpi_comm_rank(mpi_comm_world, rank)

  call check(nf90_open(path, nf90_nowrite, file))
  call check(nf90_inq_varid(file, name, variable))
  call check(nf90_inquire_variable(file, variable, dimids=dims))
  do i = 1, 3
    call check(nf90_inquire_dimension(file, dims(i), len=lengths(i)))
  end do
  allocate (cells(lengths(1), lengths(2)))

  write (own_output, '(a, ".", i0)') trim(output), rank
  open (newunit=unit, file=own_output, access='stream', status='replace')
  do level = 1, lengths(3)
    call check(nf90_get_var(file, variable, cells, start=[1, 1, level]))
    write (unit) cells
    call mpi_barrier(mpi_comm_world)
  end do
  close (unit)
  call check(nf90_close(file))
  call mpi_finalize()

contains

  subroutine check(status)
    integer, intent(in) :: status
    if (status /= nf90_noerr) error stop trim(nf90_strerror(status))
  end subroutine
end program
