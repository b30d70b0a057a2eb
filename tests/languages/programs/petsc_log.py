"""Ten norms of a vector, in an event and a stage of PETSc's."""
import importlib
import sys

importlib.import_module("petsc4py").init(sys.argv)
PETSc = importlib.import_module("petsc4py.PETSc")

vector = PETSc.Vec().createMPI(1000)
with PETSc.Log.Stage("Measure"), PETSc.Log.Event("Norms"):
    for i in range(10):
        vector.setRandom()
        vector.norm()
