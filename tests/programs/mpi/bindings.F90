! One program in all three Fortran bindings, chosen by BINDING: 77, 90 or 2008.
#if BINDING == 2008
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif
module job
#if BINDING == 2008
  use mpi_f08
#elif BINDING == 90
  use mpi
#endif
  implicit none
#if BINDING == 77
  include 'mpif.h'
#endif
  integer :: rank, peer, code
contains
  subroutine on_error(comm, error)
    HANDLE(MPI_Comm) :: comm
    integer :: error
  end subroutine

  ! expect: MPI_Comm MPI_Datatype MPI_Errhandler MPI
  subroutine leak()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Datatype) :: column
    HANDLE(MPI_Errhandler) :: handler
    integer :: keyval
    call MPI_Comm_dup(MPI_COMM_WORLD, comm, code)
    call MPI_Type_vector(2, 1, 2, MPI_INTEGER, column, code)
    call MPI_Comm_create_errhandler(on_error, handler, code)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, keyval, 0_MPI_ADDRESS_KIND, code)
    call MPI_Comm_set_attr(comm, keyval, 1_MPI_ADDRESS_KIND, code)
  end subroutine

  subroutine tidy()
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Errhandler) :: handler
    HANDLE(MPI_Request) :: requests(2)
    integer, volatile :: out(2), in(2)
    integer :: i, keyval
    call MPI_Comm_split(MPI_COMM_WORLD, 0, rank, comm, code)
    call MPI_Comm_create_errhandler(on_error, handler, code)
    call MPI_Errhandler_free(handler, code)
    call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, keyval, 0_MPI_ADDRESS_KIND, code)
    call MPI_Comm_free_keyval(keyval, code)
    out = rank
    do i = 1, 2
      call MPI_Isend(out(i), 1, MPI_INTEGER, peer, i, comm, requests(i), code)
    end do
    do i = 1, 2
      call MPI_Recv(in(i), 1, MPI_INTEGER, peer, i, comm, MPI_STATUS_IGNORE, code)
      call MPI_Wait(requests(i), MPI_STATUS_IGNORE, code)
      out(i) = 5
    end do
    call MPI_Allreduce(MPI_IN_PLACE, in(1), 2, MPI_INTEGER, MPI_SUM, comm, code)
    if (in(2) /= 1) error stop
    call MPI_Comm_free(comm, code)
  end subroutine

  ! expect: send-buffer-modified
  ! watched: recv-buffer-read
  subroutine race()
    HANDLE(MPI_Request) :: requests(2)
    integer, volatile :: out(4), in(4)
    out = 0
    in = 0
    call MPI_Irecv(in(1), 4, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(1), code)
    out(1) = in(1)
    call MPI_Isend(out(1), 4, MPI_INTEGER, peer, 0, MPI_COMM_WORLD, requests(2), code)
    out(3) = 1
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, code)
  end subroutine
end module

program bindings
  use job
  call MPI_Init(code)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, code)
  peer = 1 - rank
  call leak()
  call tidy()
  call race()
  call MPI_Finalize(code)
end program
