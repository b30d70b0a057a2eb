/* Tallies findings, and puts them into words. */
#include "analyzer/result/findings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/result.h"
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

uint64_t problems_count(const struct problems *problems) {
    uint64_t count = problems->list.count;
    for (int kind = 0; kind < FINDING_COUNT; kind++)
        count += problems->unlisted[kind];
    return count;
}

void problems_free(struct problems *problems) {
    for (size_t i = 0; i < problems->list.count; i++)
        free(problems->list.items[i].detail);
    free(problems->list.items);
}

/* "rank 3", "ranks 0, 2 and 5", "all 8 ranks", "ranks 0, 1, 2, 3, 4 and 7 more" */
static void add_ranks(char **text, const struct finding *finding, uint32_t all) {
    if (finding->rank_count == all && all > 2) {
        must_append(text, "all %" PRIu32 " ranks", all);
        return;
    }
    uint32_t named = finding->rank_count < FINDING_NAMED_RANKS ? finding->rank_count : FINDING_NAMED_RANKS;
    must_append(text, named == 1 ? "rank " : "ranks ");
    for (uint32_t i = 0; i < named; i++)
        must_append(text, "%s%" PRIu32, i == 0 ? "" : i + 1 == finding->rank_count ? " and " : ", ", finding->ranks[i]);
    if (named < finding->rank_count)
        must_append(text, " and %" PRIu32 " more", finding->rank_count - named);
}

/* In these texts, %r is the ranks, %n the count, %e the example in brackets and %t without, %f the outcomes, and
 * %(one|many) follows the count. */
static const char *const texts[FINDING_COUNT] = {
    [FINDING_KILLED] =
        "The run is incomplete: %r did not exit normally (killed, crashed or aborted)%f. The figures hold "
        "all that was recorded until then.",
    [FINDING_RUNNING] = "The run is incomplete: %r had not ended yet. The figures are those up to that moment.",
    [FINDING_BETWEEN_PROGRAMS] =
        "The run is incomplete: `spur record` is still running its command, so more programs may follow.",
    [FINDING_STOPPED] = "The run is incomplete: recording stopped early on %r, for instance on a full disk. The "
                        "program's error output says why.",
    [FINDING_SIZE_LIMIT] =
        "The run is incomplete: recording stopped on %r at the size limit (--max-size), and the "
        "program went on. The figures are those up to there, and processes that began later may be missing.",
    [FINDING_DAMAGED] = "The trace is incomplete: records of %r are lost%e. The figures lack them. Where records go on "
                        "after the damage, the time between is the event \"" LOST_NAME
                        "\", and that thread's later waits show as comm. `spur check` has the places.",
    [FINDING_DAMAGED_FILES] = "The trace is incomplete: %n %(file is|files are) damaged or missing%e. The figures lack "
                              "what could not be read, and an event whose name is lost is \"" LOST_NAME "\".",
    [FINDING_HARMLESS_DAMAGE] = "%n %(file has|files have) damage that loses nothing%e.",
    [FINDING_MISSING_RANK] = "The trace is incomplete: there are no records of %r, which therefore count as 0. They "
                             "may have run on a node that recording did not reach, or have found the disk full.",
    [FINDING_NEVER_LEFT] = "%n %(event or stage was|events or stages were) still open at the end on %r%e. "
                           "%(It counts|They count) up to the last record. `spur waits` says where each rank was.",
    [FINDING_PAUSED] = "The program paused recording on %r. That time is the event \"" PAUSE_NAME "\", all of which "
                       "shows as compute, whatever happened in it.",
    [FINDING_FOLDED] = "%t",
    [FINDING_UNSEEN_CALLS] = "Some calls passed spur by. The figures lack them, and their time shows as compute. %t.",
    [FINDING_UNSEEN_IO] = "Some file I/O passed spur by. The figures lack it, and its time shows as compute. %t.",
    [FINDING_UNUSED_PATTERN] = "%n %(pattern|patterns) of --include or --exclude matched no name: %t.",
    [FINDING_SEVERAL_PROGRAMS] =
        "The ranks are different programs, and means are over all of them. --program picks one%e.",
    [FINDING_THROTTLED] =
        "%n %(call|calls) of functions that are very short and frequent, or very deep, %(was|were) throttled%e: "
        "counted, but with the time in the caller's. `spur record --no-throttle` times the short ones too.",
    [FINDING_UNNAMED_FUNCTIONS] = "Some functions have no name%e. Their program or library is stripped, or was rebuilt "
                                  "or removed before the names were looked up. If you have an unstripped copy or its "
                                  "debug file, add `--symbols FILE` to this command, on any machine.",
    [FINDING_NEVER_ENTERED] =
        "%n %(end of an event that was|ends of events that were) not open on that thread %(was|were) "
        "ignored on %r%e.",
    [FINDING_BAD_HANDLE] =
        "%n %(call|calls) with a handle that was not registered, or is of the wrong kind, %(was|were) "
        "ignored on %r.",
    [FINDING_POP_WITHOUT_PUSH] = "%n %(call|calls) of spur_stage_pop without a push %(was|were) ignored on %r.",
    [FINDING_BAD_FLOPS] =
        "%n %(call|calls) of spur_flops with a negative, infinite or NaN count %(was|were) ignored on %r.",
    [FINDING_BAD_VALUE] =
        "%n %(call|calls) with an amount that is negative, infinite or NaN, or an index outside 0 to 7, "
        "%(was|were) ignored on %r.",
    [FINDING_RESUME_WITHOUT_PAUSE] = "%n %(call|calls) that resumed what was not paused %(was|were) ignored on %r.",
    [FINDING_PETSC_EVENT_OPEN] =
        "%n PETSc %(event was|events were) never ended on %r, as happens after an error that the "
        "program handles. %(It counts|They count) until PetscFinalize, with all that came later inside.",
    [FINDING_UNMATCHED_MESSAGES] =
        "%n %(send or receive has|sends or receives have) no partner in the trace%e. Any wait "
        "for %(it|them) shows as comm, not as sync, unless the call never returned.",
    [FINDING_AMBIGUOUS_MESSAGES] =
        "The partner of %n %(send or receive|sends or receives) cannot be told: the run left messages of several tags "
        "unreceived, and the totals of the folded time do not say which. Any wait for %(it|them) shows as comm, not as "
        "sync, and a hang may have causes that are not named. A larger --max-size avoids that.",
    [FINDING_UNMATCHED_COLLECTIVES] =
        "%n %(collective operation is|collective operations are) not in the trace on all "
        "%(its|their) ranks. Waits for the missing ranks show as comm, not as sync, unless the "
        "call never returned.",
    [FINDING_CLOCK_VIOLATIONS] =
        "%n %(message seems|messages seem) to arrive before being sent%e. The ranks' clocks "
        "disagree, so sync times may be off by that much per call, and a wait shorter than that may be "
        "blamed on the wrong rank.",
    [FINDING_WALL_CLOCK_ONLY] = "The ranks ran on several hosts, whose clocks were not measured against each other. %t",
    [FINDING_CLOCKS_REPAIRED] = "The hosts' clocks disagreed. %t",
    [FINDING_NO_MPI] = "The trace has several ranks but no MPI call, so any time in MPI shows as compute. Run the "
                       "program under `spur record` to record MPI.",
    [FINDING_NO_EVENTS] = "The program made no MPI call and used no spur event or instrumented function, so only its "
                          "total time is known. Perhaps a launcher did not get to start it: `spur info` has the exit "
                          "status. A statically linked MPI is recorded only if spur's wrappers are linked too.",
    [FINDING_DAMAGED_SAMPLES] = "The trace is incomplete: samples of %r are lost%e. The figures lack them.",
    [FINDING_FEW_SAMPLES] = "There are too few samples to trust%e. Run for longer, or sample more often.",
    [FINDING_LOST_SAMPLES] = "Some samples were lost%e, since they came faster than spur could take them in. Lower the "
                             "rate or --sample-stack, or raise `ulimit -l`.",
    [FINDING_CUT_STACKS] =
        "Some stacks do not reach their beginning%e, so the inclusive figures of outer functions are "
        "too low. They pass through code without unwind tables, have more than 1,024 frames, or reach beyond "
        "--sample-stack and changed before spur could read the rest.",
    [FINDING_UNSAMPLED_TIME] =
        "Some of the CPU time has no samples%e. It was spent in the kernel, which only the timer and a privileged perf "
        "see; in threads too short for the timer; or in threads that spur does not reach.",
    [FINDING_SKEWED_SAMPLES] =
        "The shares may be skewed: a timer took the samples, and threads often had no core%e. The scheduler then "
        "brings system calls into step with the timer's tick. Give each thread a core, or sample by perf.",
    [FINDING_CALL_PATHS] = "%t.",
};

/* Of "one|many)". Gives the place of the bracket. */
static const char *add_choice(char **text, const char *choices, bool is_one) {
    const char *chosen = is_one ? choices : strchr(choices, '|') + 1;
    must_append(text, "%.*s", (int)strcspn(chosen, "|)"), chosen);
    return strchr(chosen, ')');
}

static int compare_remarks(const void *left, const void *right) {
    const struct remark *a = left;
    const struct remark *b = right;
    return COMPARE(pair_key(a->text, a->rank), pair_key(b->text, b->rank));
}

static void add_remark(char **text, const struct name *remark, const struct rank_list *list) {
    char *ranks = rank_list_text(list);
    if (remark->kind == REMARK_UNUSED_PATTERN)
        must_append(text, "%s\"%s\"", *text ? ", " : "", remark->bytes);
    else
        must_append(text, "%sOn %s: %s", *text ? ". " : "", ranks, remark->bytes);
    free(ranks);
}

/* The remarks are sorted, so each text is said once, with all its ranks. */
static void note_remarks(struct findings *findings, const struct definitions *definitions, const struct remark *remarks,
                         enum remark_kind kind, enum finding_kind finding) {
    enum { MOST_SAID = 20 };
    char *text = NULL;
    struct rank_list list = {0};
    uint64_t count = 0;
    for (const struct remark *at = remarks, *end = remarks + definitions->remarks.count; at < end; at++) {
        const struct name *own = &definitions->remark_texts.list.items[at->text];
        if (list.ranks.count == 0 || at[-1].rank != at->rank)
            *MUST_ADD(&list.ranks) = at->rank;
        if (at + 1 < end && at[1].text == at->text)
            continue;
        if (own->kind == kind && count++ < MOST_SAID)
            add_remark(&text, own, &list);
        list.ranks.count = 0;
    }
    if (count > MOST_SAID)
        must_append(&text, " (and %" PRIu64 " more)", count - MOST_SAID);
    findings_note(findings, finding, count, text);
    free(list.ranks.items);
    free(text);
}

void result_note_remarks(struct result *result, const struct definitions *definitions) {
    struct remark *sorted = must_allocate(definitions->remarks.count, sizeof *sorted);
    for (size_t i = 0; i < definitions->remarks.count; i++) {
        sorted[i] = definitions->remarks.items[i];
        const struct name *text = &definitions->remark_texts.list.items[sorted[i].text];
        if (text->kind == REMARK_FAILED_COMMAND && !result->failure)
            result->failure = must_copy(text->bytes);
    }
    sort_items(sorted, definitions->remarks.count, sizeof *sorted, compare_remarks);
    note_remarks(&result->findings, definitions, sorted, REMARK_UNSEEN_CALLS, FINDING_UNSEEN_CALLS);
    note_remarks(&result->findings, definitions, sorted, REMARK_UNSEEN_IO, FINDING_UNSEEN_IO);
    note_remarks(&result->findings, definitions, sorted, REMARK_CALL_PATHS, FINDING_CALL_PATHS);
    note_remarks(&result->findings, definitions, sorted, REMARK_UNUSED_PATTERN, FINDING_UNUSED_PATTERN);
    free(sorted);
}

/* The caller frees it. */
static char *stretch_sentences(const struct result *result) {
    const struct selection *selection = &result->selection;
    char *stretch = selection->first_step
                        ? must_format("steps %" PRIu64 " to %" PRIu64, selection->first_step, selection->last_step)
                        : must_format("the stretch from %.6g s to %.6g s", selection->from_s,
                                      selection->from_s + result_analysed_s(result));
    char *text = must_format("So what you see covers only %s, and not the whole run of %.6g s. `spur summary`, `tree`, "
                             "`io` and `diff` cover all of it.",
                             stretch, result_duration_s(result));
    free(stretch);
    return text;
}

void result_note_folding(struct result *result) {
    static const char *const effects[] = {
        [FOLD_APART] = "The selected time has full detail.",
        [FOLD_INCLUDED] = "Times and counts include it, and are exact.",
        [FOLD_PRORATED] = "The selected time has a part of it. Its times and counts are estimates there: those of each "
                          "slice, by the share of the slice that is selected."};
    const struct folded_part *folded = &result->folded;
    if (folded->effect == FOLD_NONE)
        return;
    char *effect = folded->effect == FOLD_LEFT_OUT ? stretch_sentences(result) : must_copy(effects[folded->effect]);
    char *text = must_format("From %.6g s to %.6g s the trace has only totals (--max-size or --profile). %s",
                             result_since_start_s(result, folded->span.from_ticks),
                             result_since_start_s(result, folded->span.to_ticks), effect);
    free(effect);
    if (has_totals(folded))
        must_append(&text, " Its waits are not known, so comm and I/O include the waiting. %s",
                    folded->lacks_detail ? "Record without --profile to see them."
                                         : "`spur waits` shows those of the time that has detail.");
    if (has_totals(folded) && result->has_functions && result->has_samples)
        must_append(&text, " In call paths, its compute is not divided among functions.");
    findings_note(&result->findings, FINDING_FOLDED, 1, text);
    free(text);
}

void result_take_clocks(struct result *result, struct host_clocks *clocks) {
    clocks_free(&result->clocks);
    result->clocks = *clocks;
    *clocks = (struct host_clocks){0};
    struct finding *unmeasured = &result->findings.of[FINDING_WALL_CLOCK_ONLY];
    char *text = result->clocks.is_assessed
                     ? clocks_text(&result->clocks, result->ticks_per_second)
                     : must_copy("They are aligned by their wall clocks only, so sync times between hosts are off by "
                                 "as much as those disagree.");
    free(unmeasured->example);
    unmeasured->example = NULL;
    if (unmeasured->count > 0)
        findings_note(&result->findings, FINDING_WALL_CLOCK_ONLY, 0, text);
    else if (clocks_are_corrected(&result->clocks))
        findings_note(&result->findings, FINDING_CLOCKS_REPAIRED, 1, text);
    free(text);
}

char *result_warning(const struct result *result, enum finding_kind kind) {
    const struct finding *finding = &result->findings.of[kind];
    char *causes = outcomes_text(&result->outcomes, true);
    char *text = NULL;
    const char *rest = texts[kind];
    for (const char *at; (at = strchr(rest, '%')); rest = at + 1) {
        must_append(&text, "%.*s", (int)(at - rest), rest);
        if (*++at == 'r')
            add_ranks(&text, finding, result->trace_rank_count);
        else if (*at == 'n')
            must_append(&text, "%" PRIu64, finding->count);
        else if (*at == '(')
            at = add_choice(&text, at + 1, finding->count == 1);
        else if (*at == 'f' && causes)
            must_append(&text, ": %s", causes);
        else if (*at != 'f' && finding->example)
            must_append(&text, *at == 't' ? "%s" : " (%s)", finding->example);
    }
    must_append(&text, "%s", rest);
    free(causes);
    return text;
}
