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

bool finding_is_problem(enum finding_kind kind) {
    return kinds[kind].incomplete || (kind >= FINDING_NEVER_ENTERED && kind <= FINDING_CLOCK_VIOLATIONS);
}

enum finding_kind finding_of_fault(const struct record *record) {
    static const enum finding_kind cuts[CUT_COUNT] = {[CUT_KILLED] = FINDING_KILLED,
                                                      [CUT_RUNNING] = FINDING_RUNNING,
                                                      [CUT_STOPPED] = FINDING_STOPPED,
                                                      [CUT_DAMAGED] = FINDING_DAMAGED,
                                                      [CUT_SIZE_LIMIT] = FINDING_SIZE_LIMIT};
    static const enum finding_kind misuses[] = {[MISUSE_BAD_HANDLE] = FINDING_BAD_HANDLE,
                                                [MISUSE_POP_WITHOUT_PUSH] = FINDING_POP_WITHOUT_PUSH,
                                                [MISUSE_BAD_FLOPS] = FINDING_BAD_FLOPS,
                                                [MISUSE_BAD_VALUE] = FINDING_BAD_VALUE,
                                                [MISUSE_RESUME_WITHOUT_PAUSE] = FINDING_RESUME_WITHOUT_PAUSE,
                                                [MISUSE_PETSC_EVENT_OPEN] = FINDING_PETSC_EVENT_OPEN};
    _Static_assert(LENGTH(misuses) == MISUSE_COUNT, "a misuse lacks its finding");
    return record->kind == RECORD_GAP   ? FINDING_DAMAGED
           : record->kind == RECORD_CUT ? cuts[record->code]
                                        : misuses[record->code];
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
