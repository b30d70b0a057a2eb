/* The tables by which the dynamic linker binds a loaded object: its symbols and its relocations. Nothing here takes the
 * dynamic linker's lock, allocates or touches dlerror, so it works in the midst of a dlopen. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct relocations {
    const ElfW(Rela) * begin, *end;
};

struct dynamic {
    const char *path; /* empty for the program */
    uintptr_t base;
    const ElfW(Phdr) * segments, *segments_end;
    ElfW(Sym) * symbols;
    const char *names;
    const ElfW(Half) * versions;
    const uint32_t *gnu_hash, *sysv_hash;
    struct relocations relocations[2]; /* of data, and of calls */
};

struct dynamic dynamic_of(const struct dl_phdr_info *object);

static inline void *dynamic_address(const struct dynamic *object, uintptr_t offset) {
    return (void *)(object->base + offset); /* NOLINT(performance-no-int-to-ptr) */
}

/* The first of that type, or NULL. */
const ElfW(Phdr) * dynamic_segment(const struct dynamic *object, uint32_t type);

/* Whether all these bytes lie in one of its segments. */
bool dynamic_holds(const struct dynamic *object, const void *address, size_t size);
uintptr_t dynamic_extent(const struct dynamic *object); /* from its base to the end of its last segment */

/* The object's own definition, or NULL. */
ElfW(Sym) * dynamic_symbol(const struct dynamic *object, const char *name);

/* A word in which the dynamic linker puts the address of a name. */
struct reference {
    void **word;
    const ElfW(Sym) * symbol; /* most are never looked at, which keeps their pages out of memory */
    bool is_for_calls;        /* until the first call it may hold another address */
    const ElfW(Rela) * next;
    int table;
};

/* Walks over an object's references. Start with a zeroed one. */
bool dynamic_next_reference(const struct dynamic *object, struct reference *reference);

static inline const char *reference_name(const struct dynamic *object, const struct reference *reference) {
    return object->names + reference->symbol->st_name;
}

/* Makes an object's read-only memory writable for a while. Start with only `object` set. */
struct write_access {
    const struct dynamic *object;
    uintptr_t begin, end;
    int protection;
};

/* After it, these bytes can be written, until the next call. False if the system refuses. Other threads can go on
 * reading and running what lies there. */
bool write_access_move(struct write_access *access, const void *address, size_t size);
void write_access_end(struct write_access *access);
