/* The model's roles and kinds of region, as OTF2 has them. */
#pragma once

#include <otf2/otf2.h>

#include "formats/model/region.h"

static inline OTF2_RegionRole otf2_role_of(enum region_role role) {
    static const OTF2_RegionRole roles[ROLE_COUNT] = {
        [ROLE_FUNCTION] = OTF2_REGION_ROLE_FUNCTION,
        [ROLE_POINT_TO_POINT] = OTF2_REGION_ROLE_POINT2POINT,
        [ROLE_BARRIER] = OTF2_REGION_ROLE_BARRIER,
        [ROLE_ONE_TO_ALL] = OTF2_REGION_ROLE_COLL_ONE2ALL,
        [ROLE_ALL_TO_ONE] = OTF2_REGION_ROLE_COLL_ALL2ONE,
        [ROLE_ALL_TO_ALL] = OTF2_REGION_ROLE_COLL_ALL2ALL,
        [ROLE_OTHER_COLLECTIVE] = OTF2_REGION_ROLE_COLL_OTHER,
        [ROLE_FILE_IO] = OTF2_REGION_ROLE_FILE_IO,
        [ROLE_ONE_SIDED] = OTF2_REGION_ROLE_RMA,
        [ROLE_COMPILED] = OTF2_REGION_ROLE_FUNCTION,
        [ROLE_IMPLICIT_BARRIER] = OTF2_REGION_ROLE_IMPLICIT_BARRIER,
        [ROLE_CRITICAL] = OTF2_REGION_ROLE_CRITICAL,
        [ROLE_ORDERED] = OTF2_REGION_ROLE_ORDERED,
        [ROLE_TASK_WAIT] = OTF2_REGION_ROLE_TASK_WAIT,
        [ROLE_TASK_CREATE] = OTF2_REGION_ROLE_TASK_CREATE,
        [ROLE_THREAD_CALL] = OTF2_REGION_ROLE_WRAPPER,
        [ROLE_PARALLEL] = OTF2_REGION_ROLE_PARALLEL,
        [ROLE_LOOP] = OTF2_REGION_ROLE_LOOP,
        [ROLE_SECTIONS] = OTF2_REGION_ROLE_SECTIONS,
        [ROLE_SINGLE] = OTF2_REGION_ROLE_SINGLE,
        [ROLE_CRITICAL_BLOCK] = OTF2_REGION_ROLE_CRITICAL_SBLOCK,
        [ROLE_ORDERED_BLOCK] = OTF2_REGION_ROLE_ORDERED_SBLOCK,
        [ROLE_TASK] = OTF2_REGION_ROLE_TASK,
        [ROLE_FILE_METADATA] = OTF2_REGION_ROLE_FILE_IO_METADATA,
    };
    return roles[role];
}

/* Of a region of threads, or a call on a file. */
static inline enum region_role role_of_otf2(OTF2_RegionRole stored) {
    for (enum region_role role = 0; role < ROLE_COUNT; role++)
        if (otf2_role_of(role) == stored)
            return role;
    return stored == OTF2_REGION_ROLE_THREAD_CREATE || stored == OTF2_REGION_ROLE_THREAD_WAIT ? ROLE_THREAD_CALL
                                                                                              : ROLE_FUNCTION;
}

static inline OTF2_Paradigm otf2_paradigm_of_threads(enum region_kind kind) {
    return kind == REGION_OPENMP ? OTF2_PARADIGM_OPENMP : OTF2_PARADIGM_PTHREAD;
}

/* REGION_EVENT for a paradigm that is not one of threads. */
static inline enum region_kind kind_of_threads(OTF2_Paradigm paradigm) {
    return paradigm == OTF2_PARADIGM_OPENMP    ? REGION_OPENMP
           : paradigm == OTF2_PARADIGM_PTHREAD ? REGION_PTHREAD
                                               : REGION_EVENT;
}
