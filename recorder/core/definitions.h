/* The process's regions, counters and objects. They have their ids also while nothing is recorded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "formats/model/counters.h"
#include "formats/model/region.h"

/* The id of a region that is already defined, or 0. It takes no lock, and is safe from any thread. */
uint32_t region_find(const char *name, enum region_kind kind);

/* The functions below need a visit (guest.h) and the session's lock. */

/* 0 if the name is NULL or memory ran out. */
uint32_t region_define(const char *name, enum region_kind kind, enum region_role role);

/* The same for a compiled function, by its file and its offset in that. The name that it will get counts against the
 * limit on size. */
uint32_t region_define_function(const char *path, const char *identity, uint64_t offset, size_t name_bytes);

/* The same for a construct of OpenMP (host.h). */
struct construct_site;
uint32_t region_define_construct(const struct construct_site *site);

/* The same for a program or library. */
uint32_t object_define(const char *path, const char *identity);

bool region_is_event(uint32_t id);

/* REGION_KIND_COUNT if there is no such region. */
enum region_kind region_kind_of(uint32_t id);

bool counter_has_name(uint32_t id, const char *name);

/* Whether all regions are calls of POSIX threads or on files. */
bool definitions_are_of_libc(void);

/* NONE if the name is NULL, or there is no room. A name keeps its first unit. */
uint32_t counter_define(const char *name, const char *unit, enum counter_mode mode);

/* Writes the patterns of the filter that have matched a name for the first time. */
void definitions_note_matches(void);

/* A sentence on what the call paths lack. It must live as long as the process. */
void definitions_add_note(const char *sentence);

/* In a child. False, and it forgets them all, if its parent was in the midst of changing them. */
bool definitions_inherit(void);

/* Writes them all into a journal that has just started. */
void definitions_write(void);
