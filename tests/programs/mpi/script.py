"""Uses MPI through mpi4py, which loads the library late and locally, and leaks one communicator."""
from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
peer = 1 - world.rank
freed, kept = world.Dup(), world.Split(0, world.rank)
incoming = array("d", [0] * 100)
outgoing = array("d", [world.rank + 1] * 100)
MPI.Request.Waitall([freed.Irecv(incoming, peer), freed.Isend(outgoing, peer)])
window = MPI.Win.Allocate_shared(8, comm=freed)
window.Free()
print(incoming[99] == peer + 1 and freed.allreduce({world.rank}, lambda a, b: a | b) == {0, 1}, flush=True)
freed.Free()
