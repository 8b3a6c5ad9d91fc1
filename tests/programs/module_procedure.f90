! Keeps an array and a record in the variables of a module.
module grid
  type cell
    real(8) :: weight
    integer, allocatable :: ids(:)
  end type
  real(8), allocatable :: field(:, :)
  type(cell), pointer :: head
contains
  subroutine setup(n)
    allocate(field(n, n))
    allocate(head)
    allocate(head%ids(n))
  end subroutine
end module

subroutine prepare(n)
  use grid
  call setup(n)
end subroutine

program demo
  call prepare(7)
end program
