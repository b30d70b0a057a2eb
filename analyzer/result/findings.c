/* Tallies findings. */
#include "analyzer/result/findings.h"

#include <stdlib.h>

#include "formats/base/must.h"

static const struct {
    const char *code;
    bool incomplete;
} kinds[FINDING_COUNT] = {
#define X(name, code, incomplete) {code, incomplete},
    FINDINGS(X)
#undef X
};

const char *finding_code(enum finding_kind kind) {
    return kinds[kind].code;
}

bool findings_leave_complete(const struct findings *findings) {
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        if (kinds[kind].incomplete && findings->of[kind].count > 0)
            return false;
    return true;
}

void findings_note(struct findings *findings, enum finding_kind kind, uint64_t count, const char *example) {
    struct finding *finding = &findings->of[kind];
    finding->count += count;
    if (example && !finding->example)
        finding->example = must_copy(example);
}

void findings_merge(struct findings *all, struct findings *own, uint32_t rank) {
    for (int kind = 0; kind < FINDING_COUNT; kind++) {
        if (own->of[kind].count == 0)
            continue;
        struct finding *finding = &all->of[kind];
        findings_note(all, kind, own->of[kind].count, own->of[kind].example);
        if (finding->rank_count < FINDING_NAMED_RANKS)
            finding->ranks[finding->rank_count] = rank;
        finding->rank_count++;
    }
    findings_free(own);
}

void findings_free(struct findings *findings) {
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        free(findings->of[kind].example);
    *findings = (struct findings){0};
}
