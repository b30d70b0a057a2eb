# find_package(spur) gives the targets spur::spur, spur::mpi and spur::analyze, and spur_FORTRAN_SOURCE.
get_filename_component(_spur_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

function(_spur_import target library)
    if(NOT TARGET spur::${target})
        add_library(spur::${target} SHARED IMPORTED)
        set_target_properties(spur::${target} PROPERTIES
            IMPORTED_LOCATION "${_spur_prefix}/lib/${library}.so.0"
            IMPORTED_SONAME "${library}.so.0"
            INTERFACE_INCLUDE_DIRECTORIES "${_spur_prefix}/include")
    endif()
endfunction()

_spur_import(spur libspur)
_spur_import(analyze libspur-analyze)
# The program calls nothing in it by name, so the linker must be told to keep it.
_spur_import(mpi libspur-mpi)
set_target_properties(spur::mpi PROPERTIES
    INTERFACE_LINK_LIBRARIES spur::spur
    INTERFACE_LINK_OPTIONS "LINKER:--no-as-needed")

set(spur_FORTRAN_SOURCE "${_spur_prefix}/include/spur/spur.f90")
unset(_spur_prefix)
