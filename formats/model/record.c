/* The tables of record kinds, collective operations and known counters. */
#include "formats/model/record.h"

#include "formats/model/counters.h"

const struct record_kind_facts record_kinds[RECORD_KIND_COUNT] = {
#define X(name, text, fields) {text, fields},
    RECORD_KINDS(X)
#undef X
};

const struct collective_facts collectives[COLLECTIVE_COUNT] = {
#define X(name, text, shape, reduces) {text, shape, reduces},
    COLLECTIVES(X)
#undef X
};

const struct known_counter_facts known_counters[KNOWN_COUNTER_COUNT] = {
#define X(name, text, unit, mode) {text, unit, COUNTER_##mode},
    KNOWN_COUNTERS(X)
#undef X
};
