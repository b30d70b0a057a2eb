/* The tables of record kinds and collective operations. */
#include "formats/model/record.h"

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
