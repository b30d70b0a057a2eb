/* How the files of locations get to their places in an archive. With many ranks, one process would take minutes over
 * that. So it writes a plan, and each rank that is still there does its own, and later removes its own journal. Each
 * step may be done twice, so the one that has written the plan takes over from those that do not come. */
#pragma once

#include "formats/base/files.h"

struct placing {
    uint64_t id;
    char *event_path; /* in the SEALING_FOLDER, or NULL if it has no events */
    uint32_t helper;  /* the launched rank that may do it, or NONE */
    struct file_content definitions;
};

struct plan {
    const char *destination;
    bool plain;
    bool removes_journal;  /* once the anchor is there */
    uint32_t helper_count; /* 0 if no ranks wait to help */
    unsigned jobs;
    const struct placing *placings;
    size_t count;
};

/* `was_helped` says whether any rank did its own. */
bool plan_carry_out(const struct plan *plan, bool *was_helped, struct error *error);

/* For a rank that waits, at least so often. False while there is no plan. */
enum { LONGEST_HELPERS_REST_MS = 2000 };
bool plan_help(const char *destination, uint32_t rank, bool *removes_journal);

/* Waits for as long as the folder keeps losing files, or until it has so few. Gives those that are left. */
struct listing await_helpers(const char *folder, size_t few);
