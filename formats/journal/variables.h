/* Variables by which `spur record` passes its options on to the MPI wrappers. */
#pragma once

#define NO_FOLD_VARIABLE "SPUR_NO_FOLD"
