/* The tables of names. Regions also have an index that is read without the lock. */
#include "recorder/core/definitions.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/names.h"
#include "recorder/core/budget.h"
#include "recorder/core/forks.h"
#include "recorder/core/pauses.h"

enum { COUNTER_TEXT_BYTES = 1024, FIRST_INDEX_SLOTS = 256, MOST_NOTES = 4 };

struct region_facts {
    enum region_role role;
    uint32_t object;
    uint64_t offset;
    enum region_kind kind; /* of one that has an object */
};

/* Slots are only ever filled. An index that is outgrown stays, since a thread may be reading it. */
struct region_index {
    const struct region_index *outgrown;
    size_t count, mask;
    struct indexed_region {
        const char *name; /* stored last */
        uint32_t id, kind;
    } slots[];
};

/* An id is the number here plus 1. A function's kind here is REGION_KIND_COUNT plus its object. */
static struct names regions, objects, counters;
static VECTOR(struct region_facts) facts;
static struct region_index *by_name;
static char *units[MAX_COUNTERS];
static const char *notes[MOST_NOTES];
static bool is_changing;

static void begin_change(void) {
    forks_let_pass();
    __atomic_store_n(&is_changing, true, __ATOMIC_SEQ_CST);
}

static void end_change(void) {
    __atomic_store_n(&is_changing, false, __ATOMIC_SEQ_CST);
}

bool definitions_inherit(void) {
    if (!is_changing)
        return true;
    regions = objects = counters = (struct names){0};
    memset(&facts, 0, sizeof facts);
    by_name = NULL;
    is_changing = false;
    return false;
}

/* The slot that has the name, or the free one where it would go. `*found` is what it held when it was looked at. */
static struct indexed_region *probe(struct region_index *index, const char *name, uint32_t kind, const char **found) {
    for (size_t at = hash_text(kind, name);; at++) {
        struct indexed_region *slot = &index->slots[at & index->mask];
        *found = __atomic_load_n(&slot->name, __ATOMIC_ACQUIRE);
        if (!*found || (slot->kind == kind && strcmp(*found, name) == 0))
            return slot;
    }
}

uint32_t region_find(const char *name, enum region_kind kind) {
    struct region_index *index = __atomic_load_n(&by_name, __ATOMIC_ACQUIRE);
    const char *found = NULL;
    const struct indexed_region *slot = index && name ? probe(index, name, kind, &found) : NULL;
    return found ? slot->id : 0;
}

static void index_put(struct region_index *index, struct indexed_region region) {
    const char *found = NULL;
    struct indexed_region *slot = probe(index, region.name, region.kind, &found);
    slot->id = region.id;
    slot->kind = region.kind;
    __atomic_store_n(&slot->name, region.name, __ATOMIC_RELEASE);
    index->count++;
}

/* Without memory for it, the name is still found under the lock. */
static void index_add(struct indexed_region region) {
    if (!by_name || 2 * by_name->count > by_name->mask) {
        size_t slot_count = by_name ? 4 * (by_name->mask + 1) : FIRST_INDEX_SLOTS;
        struct region_index *grown = calloc(1, sizeof *grown + slot_count * sizeof grown->slots[0]);
        if (!grown)
            return;
        grown->outgrown = by_name;
        grown->mask = slot_count - 1;
        for (size_t at = 0; by_name && at <= by_name->mask; at++)
            if (by_name->slots[at].name)
                index_put(grown, by_name->slots[at]);
        __atomic_store_n(&by_name, grown, __ATOMIC_RELEASE);
    }
    index_put(by_name, region);
}

static void write_region(uint32_t number) {
    const struct name *name = &regions.list.items[number];
    const struct region_facts *own = &facts.items[number];
    session_define(&(struct entry){.kind = ENTRY_REGION,
                                   .region = {.id = number + 1,
                                              .kind = own->object ? own->kind : name->kind,
                                              .role = own->role,
                                              .object = own->object,
                                              .offset = own->offset},
                                   .text = name->bytes,
                                   .text_bytes = name->size});
}

static void write_object(uint32_t number) {
    const struct name *name = &objects.list.items[number];
    session_define(
        &(struct entry){.kind = ENTRY_OBJECT, .object_id = number + 1, .text = name->bytes, .text_bytes = name->size});
}

static void write_counter(uint32_t number) {
    static char text[2 * COUNTER_TEXT_BYTES + 2];
    const struct name *name = &counters.list.items[number];
    int size = snprintf(text, sizeof text, "%s%c%s", name->bytes, '\0', units[number]);
    session_define(&(struct entry){
        .kind = ENTRY_COUNTER, .counter = {number + 1, name->kind}, .text = text, .text_bytes = (size_t)size});
}

static void write_pattern(const struct filter_rule *rule, bool has_matched) {
    if (!rule->is_implied)
        session_define(&(struct entry){.kind = ENTRY_PATTERN,
                                       .has_matched = has_matched,
                                       .text = rule->pattern,
                                       .text_bytes = strlen(rule->pattern)});
}

void definitions_note_matches(void) {
    for (size_t i = 0; i < session.filter.rules[RULES_OF_OPTIONS].count; i++) {
        struct filter_rule *rule = &session.filter.rules[RULES_OF_OPTIONS].items[i];
        if (!rule->is_noted && filter_rule_has_matched(rule)) {
            rule->is_noted = true;
            write_pattern(rule, true);
        }
    }
}

static void write_note(const char *sentence) {
    session_define(&(struct entry){.kind = ENTRY_NOTE, .text = sentence, .text_bytes = strlen(sentence)});
}

void definitions_add_note(const char *sentence) {
    for (size_t i = 0; i < MOST_NOTES && notes[i] != sentence; i++) {
        if (!notes[i]) {
            write_note(notes[i] = sentence);
            return;
        }
    }
}

void definitions_write(void) {
    for (size_t i = 0; i < MOST_NOTES && notes[i]; i++)
        write_note(notes[i]);
    for (size_t i = 0; i < session.filter.rules[RULES_OF_OPTIONS].count; i++) {
        const struct filter_rule *rule = &session.filter.rules[RULES_OF_OPTIONS].items[i];
        write_pattern(rule, rule->is_noted);
    }
    for (uint32_t number = 0; number < objects.list.count; number++)
        write_object(number);
    for (uint32_t number = 0; number < regions.list.count; number++)
        write_region(number);
    for (uint32_t number = 0; number < counters.list.count; number++)
        write_counter(number);
}

static uint32_t add_region(const char *name, uint32_t kind, struct region_facts own) {
    begin_change();
    uint32_t number = name && VECTOR_RESERVE(&facts, 1)
                          ? names_add_bytes(&regions, kind, name, strnlen(name, ENTRY_MAX_TEXT_BYTES))
                          : NONE;
    bool is_new = number == facts.count;
    if (is_new)
        facts.items[facts.count++] = own;
    end_change();
    if (is_new)
        write_region(number);
    return number + 1;
}

uint32_t region_define(const char *name, enum region_kind kind, enum region_role role) {
    size_t count_before = facts.count;
    uint32_t id = add_region(name, kind, (struct region_facts){.role = role});
    if (id <= count_before)
        return id;
    if (kind == REGION_EVENT && strcmp(name, PAUSE_NAME) != 0 &&
        filter_excludes(&session.filter, &(struct filter_subject){.name = name}))
        pauses_exclude(id);
    definitions_note_matches();
    index_add((struct indexed_region){regions.list.items[id - 1].bytes, id, kind});
    return id;
}

uint32_t object_define(const char *path, const char *identity) {
    static char text[2 * PATH_MAX];
    int size = snprintf(text, sizeof text, "%s%c%s", identity, '\0', path);
    size_t count_before = objects.list.count;
    begin_change();
    uint32_t number = size < (int)sizeof text ? names_add_bytes(&objects, 0, text, (size_t)size) : NONE;
    end_change();
    if (number == count_before)
        write_object(number);
    return number + 1;
}

uint32_t region_define_function(const char *path, const char *identity, uint64_t offset, size_t name_bytes) {
    char text[NAME_MAX + 32];
    uint32_t number = object_define(path, identity) - 1;
    if (number == NONE)
        return 0;
    (void)snprintf(text, sizeof text, "%.*s" OFFSET_MARK "%" PRIx64, NAME_MAX, basename(path), offset);
    if (names_find(&regions, REGION_KIND_COUNT + number, text) == NONE && session.state == SESSION_RECORDING)
        budget_allows_entry(name_bytes);
    return add_region(text, REGION_KIND_COUNT + number,
                      (struct region_facts){ROLE_COMPILED, number + 1, offset, REGION_EVENT});
}

uint32_t region_define_construct(const struct construct_site *site) {
    char text[NAME_MAX + 128];
    uint32_t number = object_define(site->path, site->identity) - 1;
    if (number == NONE)
        return 0;
    (void)snprintf(text, sizeof text, "%s %.*s" OFFSET_MARK "%" PRIx64, site->label, NAME_MAX, basename(site->path),
                   site->call_offset);
    return add_region(text, REGION_KIND_COUNT + number,
                      (struct region_facts){site->role, number + 1, site->offset, REGION_OPENMP});
}

bool definitions_are_of_libc(void) {
    for (size_t i = 0; i < regions.list.count; i++)
        if (!region_is_of_libc(regions.list.items[i].kind))
            return false;
    return true;
}

bool region_is_event(uint32_t id) {
    return id > 0 && id <= regions.list.count && id < SLOT_NO_REFERENCE &&
           regions.list.items[id - 1].kind == REGION_EVENT;
}

enum region_kind region_kind_of(uint32_t id) {
    if (id == 0 || id > regions.list.count || id >= SLOT_NO_REFERENCE)
        return REGION_KIND_COUNT;
    return facts.items[id - 1].object ? facts.items[id - 1].kind : regions.list.items[id - 1].kind;
}

bool counter_has_name(uint32_t id, const char *name) {
    return id > 0 && id <= counters.list.count && strcmp(counters.list.items[id - 1].bytes, name) == 0;
}

/* Users' counters leave room for those that spur knows. */
static bool has_room_for(const char *name) {
    bool is_known = false;
    for (int counter = 0; counter < KNOWN_COUNTER_COUNT; counter++)
        is_known |= strcmp(name, known_counters[counter].name) == 0;
    return counters.list.count + 1 < (is_known ? MAX_COUNTERS : MAX_COUNTERS - KNOWN_COUNTER_COUNT);
}

uint32_t counter_define(const char *name, const char *unit, enum counter_mode mode) {
    if (!name)
        return NONE;
    if (strcmp(name, FLOPS_NAME) == 0)
        return FLOPS_COUNTER_ID;
    char cut[COUNTER_TEXT_BYTES + 1];
    (void)snprintf(cut, sizeof cut, "%s", name);
    uint32_t number = names_find(&counters, mode, cut);
    if (number != NONE)
        return number + 1;
    char *copy = has_room_for(cut) ? strndup(unit, COUNTER_TEXT_BYTES) : NULL;
    begin_change();
    number = copy ? names_add(&counters, mode, cut) : NONE;
    if (number < MAX_COUNTERS)
        units[number] = copy;
    end_change();
    if (number >= MAX_COUNTERS) {
        free(copy);
        return NONE;
    }
    write_counter(number);
    return number + 1;
}
