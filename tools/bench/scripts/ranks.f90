! A model's ranks read their forcing: ranks FILE
!
! Each reads U and V of every level. They step together, and the first prints a sum of all their samples.
program ranks
  use mpi_f08
  use netcdf
  implicit none
  integer, parameter :: columns = 1500, rows = 1200, levels = 49
  character(len=4096) :: path
  integer :: file, rank, level, field, variable
  real, allocatable :: current(:, :)
  double precision :: total = 0

  call mpi_init()
  call mpi_comm_rank(mpi_comm_world, rank)
  call get_command_argument(1, path)
  allocate (current(columns, rows))
  if (nf90_open(path, nf90_nowrite, file) /= nf90_noerr) error stop 'cannot open'
  do level = 1, levels
    do field = 1, 2
      if (nf90_inq_varid(file, 'UV'(field:field), variable) /= nf90_noerr) error stop 'no such variable'
      if (nf90_get_var(file, variable, current, start=[1, 1, level]) /= nf90_noerr) error stop 'cannot read'
      total = total + sum(dble(current(1 + rank::50, 1::50)))
    end do
    call mpi_allreduce(mpi_in_place, total, 1, mpi_double_precision, mpi_max, mpi_comm_world)
  end do
  if (rank == 0) print *, total
  call mpi_finalize()
end program
