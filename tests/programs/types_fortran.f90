! Every allocation is marked with its type.
module mesh
  implicit none
  type node
    real(8) :: position(3)
    integer, allocatable :: ids(:)
  end type
  type(node), allocatable :: nodes(:)
contains
  subroutine in_module(n)
    integer :: n
    allocate(nodes(n)) ! type: mesh::node[]
  end subroutine

  subroutine in_argument(values, n)
    complex(8), pointer :: values(:, :)
    integer :: n
    allocate(values(n, n)) ! type: complex(kind=8)[]
  end subroutine

  subroutine in_component(this, n)
    type(node) :: this
    integer :: n
    allocate(this%ids(n)) ! type: integer(kind=4)[]
  end subroutine

  subroutine in_method(this, n)
    class(node) :: this
    integer :: n
    allocate(this%ids(n)) ! type: integer(kind=4)[]
  end subroutine
end module

program demo
  use mesh
  complex(8), pointer :: values(:, :)
  n = command_argument_count() + 5
  call in_module(n)
  call in_argument(values, n)
  call in_component(nodes(1), n)
  call in_method(nodes(2), n)
  print *, size(values)
end program
