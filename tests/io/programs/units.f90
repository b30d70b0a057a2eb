! Writes and reads files in each of Fortran's ways. The runtime closes the last one at the exit.
program units
  implicit none
  real(8) :: field(50000)
  integer :: i

  field = 1
  open (10, file='data/formatted')
  do i = 1, 20000
    write (10, *) i, field(i)
  end do
  close (10)
  open (10, file='data/unformatted', form='unformatted')
  write (10) field
  rewind (10)
  read (10) field
  close (10)
  open (10, file='data/direct', access='direct', recl=800)
  do i = 1, 10
    write (10, rec=i) field(1:100)
  end do
  open (11, file='data/unclosed', access='stream')
  write (11) field(1:10)
end program units
