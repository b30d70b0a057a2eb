/* Mirrors PETSc's events and stages. It stands in front of a few of PETSc's functions, and is called back for each
 * begin and end. It records from PETSc's push of its Main Stage until PetscFinalize prints the log, which is the window
 * of -log_view. Each function passes its call on first or last, and never changes its result. */
#include <errno.h>
#include <spur/spur.h>

#include "formats/base/error.h"
#include "formats/base/map.h"
#include "formats/base/vector.h"
#include "formats/model/record.h"
#include "recorder/core/host.h"
#include "recorder/loading/interposer.h"
#include "recorder/sources/petsc/petsc_counters.h"
#include "recorder/sources/petsc/petsc_library.h"

/* The tables never move, since a thread-safe PETSc begins events on any thread. Ids beyond them are not recorded. */
enum { MOST_EVENTS = 1 << 16, MOST_STAGES = 1 << 16, MOST_PUSHES = 1024, MOST_OPEN = 1024 };

static struct event {
    spur_event handle;
    uint32_t deactivations; /* in all stages */
    uint32_t skipped;       /* instances that began while it was deactivated, and are still open */
} events[MOST_EVENTS];

static spur_stage stages[MOST_STAGES];

static struct {
    bool has_begun, is_open, is_finalizing, was_displaced, cannot_attach;
    int event_count, stage_count;
    int pushed[MOST_PUSHES]; /* the first is the Main Stage, which is no push to spur */
    int depth;
    spur_event open[MOST_OPEN]; /* on the first thread */
    int open_count;
    struct map deactivations;    /* by stage and event */
    petsc_callback *begin, *end; /* before 3.20: those that PETSc's own logging has set */
} state;

static struct event *event_of(int id) {
    return state.is_open && id >= 0 && id < MOST_EVENTS && events[id].handle ? &events[id] : NULL;
}

static uint64_t in_current_stage(int event) {
    return pair_key((uint32_t)state.pushed[(state.depth < MOST_PUSHES ? state.depth : MOST_PUSHES) - 1],
                    (uint32_t)event);
}

static uint32_t deactivations_of(int event) {
    uint32_t count = map_get(&state.deactivations, in_current_stage(event));
    return count == NONE ? 0 : count;
}

static void forget_open(spur_event handle) {
    int at = state.open_count;
    while (at > 0 && state.open[at - 1] != handle)
        at--;
    if (at == 0)
        return;
    for (; at < state.open_count; at++)
        state.open[at - 1] = state.open[at];
    state.open_count--;
}

/* An error returns past the ends of events. */
static void end_open_events(void) {
    while (state.open_count > 0) {
        spur_event_end(state.open[--state.open_count]);
        struct recorder_thread *thread = spur_internal_host()->thread();
        if (thread)
            record_now(thread, SLOT_MISUSE, MISUSE_PETSC_EVENT_OPEN);
    }
}

static int on_begin(void *handler, int id, void *first, void *second, void *third, void *fourth) {
    (void)handler, (void)first, (void)second, (void)third, (void)fourth;
    struct event *event = event_of(id);
    if (event && event->deactivations > 0 && deactivations_of(id) > 0) {
        event->skipped++;
    } else if (event) {
        petsc_counters_record();
        if (petsc_is_first_thread() && state.open_count < MOST_OPEN)
            state.open[state.open_count++] = event->handle;
        spur_event_begin(event->handle);
    }
    return 0;
}

static int on_end(void *handler, int id, void *first, void *second, void *third, void *fourth) {
    (void)handler, (void)first, (void)second, (void)third, (void)fourth;
    struct event *event = event_of(id);
    if (event && event->skipped > 0) {
        event->skipped--;
    } else if (event) {
        petsc_counters_record();
        spur_event_end(event->handle);
        if (petsc_is_first_thread())
            forget_open(event->handle);
    }
    return 0;
}

static int chain_begin(int id, int unused, void *first, void *second, void *third, void *fourth) {
    int result = state.begin ? state.begin(id, unused, first, second, third, fourth) : 0;
    return result ? result : on_begin(NULL, id, first, second, third, fourth);
}

static int chain_end(int id, int unused, void *first, void *second, void *third, void *fourth) {
    int result = state.end ? state.end(id, unused, first, second, third, fourth) : 0;
    return result ? result : on_end(NULL, id, first, second, third, fourth);
}

static void hook(void) {
    if (petsc.slot && !petsc.slot->handler) {
        petsc.slot->begin = on_begin;
        petsc.slot->end = on_end;
    } else if (petsc.slot && !state.was_displaced) {
        state.was_displaced = true;
        report_unseen("The events of PETSc are not recorded while the program uses all four of its log handlers. Use "
                      "one fewer");
    } else if (!petsc.slot && *petsc.begin != chain_begin) {
        state.begin = *petsc.begin;
        state.end = *petsc.end;
        *petsc.begin = chain_begin;
        *petsc.end = chain_end;
    }
}

static void unhook(void) {
    if (petsc.slot && petsc.slot->begin == on_begin) {
        petsc.slot->begin = petsc.slot->end = NULL;
    } else if (!petsc.slot && *petsc.begin == chain_begin) {
        *petsc.begin = state.begin;
        *petsc.end = state.end;
    }
}

static void enter_window(void) {
    state.is_open = true;
    spur_internal_host()->setting(0, KNOWN_PETSC_LOG, 1);
    hook();
    petsc_counters_begin();
}

static void leave_window(bool keeps_stages) {
    petsc_counters_record();
    for (; state.depth > 1 && !keeps_stages; state.depth--)
        spur_stage_pop();
    spur_internal_host()->setting(0, KNOWN_PETSC_LOG, 0);
    unhook();
    state.is_open = false;
}

static void open_window(int main_stage) {
    state.has_begun = true;
    state.pushed[0] = main_stage;
    state.depth = 1;
    enter_window();
}

/* PETSc's log, too, ends the stages that the program left pushed. */
static void close_window(void) {
    if (!state.is_open)
        return;
    petsc_counters_record();
    end_open_events();
    leave_window(false);
}

static void explain_if_not_attached(void) {
    if (state.has_begun || state.cannot_attach)
        return;
    state.cannot_attach = true;
    report_unseen("The events of PETSc are not recorded, since it started no logging. Build it with --with-log=1");
}

static int stand_in_PetscInitialize(int *argc, char ***argv, const char *file, const char *help) {
    int result = petsc.PetscInitialize(argc, argv, file, help);
    if (result == 0)
        explain_if_not_attached();
    return result;
}

static void stand_in_petscinitializef_(petsc_word a, petsc_word b, petsc_word c, petsc_word d, petsc_word e,
                                       petsc_word f) {
    petsc.fortran_initialize(a, b, c, d, e, f);
    explain_if_not_attached();
}

/* PETSc may be initialised again, and then numbers everything anew. */
static int stand_in_PetscFinalize(void) {
    state.is_finalizing = true;
    int result = petsc.PetscFinalize();
    close_window();
    while (state.event_count > 0)
        events[--state.event_count] = (struct event){0};
    while (state.stage_count > 0)
        stages[--state.stage_count] = 0;
    map_free(&state.deactivations);
    state.has_begun = state.is_finalizing = false;
    return result;
}

static int stand_in_PetscLogViewFromOptions(void) {
    int result = petsc.PetscLogViewFromOptions();
    if (state.is_finalizing)
        close_window();
    return result;
}

/* PETSc's log includes the opening of its viewer, but not the viewing, for which it pops all stages. In mid-run it then
 * pushes them again: before 3.20, only the Main Stage, and it refuses if its own logging is off. */
static int stand_in_PetscLogView(void *viewer) {
    bool goes_on = state.is_open && !state.is_finalizing;
    if (goes_on)
        leave_window(petsc.slot || !state.begin);
    else
        close_window();
    int result = petsc.PetscLogView(viewer);
    if (goes_on)
        enter_window();
    return result;
}

/* Regions are defined in PETSc's order, which is that of its table. 3.18 takes names for one whatever their case. */
static int stand_in_PetscLogEventRegister(const char *name, int class_id, int *event) {
    int result = petsc.PetscLogEventRegister(name, class_id, event);
    if (result == 0 && *event >= 0 && *event < MOST_EVENTS && !events[*event].handle) {
        events[*event].handle = spur_event_register(name);
        state.event_count = *event < state.event_count ? state.event_count : *event + 1;
    }
    return result;
}

static int stand_in_PetscLogStageRegister(const char *name, int *stage) {
    int result = petsc.PetscLogStageRegister(name, stage);
    if (result == 0 && *stage >= 0 && *stage < MOST_STAGES) {
        stages[*stage] = spur_stage_register(name);
        state.stage_count = *stage < state.stage_count ? state.stage_count : *stage + 1;
    }
    return result;
}

static spur_stage stage_of(int id) {
    return id == state.pushed[0] ? spur_stage_register(MAIN_STAGE_NAME) : id >= 0 && id < MOST_STAGES ? stages[id] : 0;
}

static int stand_in_PetscLogStagePush(int stage) {
    int result = petsc.PetscLogStagePush(stage);
    if (result == 0 && state.is_open) {
        if (state.depth < MOST_PUSHES)
            state.pushed[state.depth] = stage;
        state.depth++;
        petsc_counters_record();
        spur_stage_push(stage_of(stage));
    } else if (result == 0 && !state.has_begun && !state.cannot_attach) {
        open_window(stage);
    }
    return result;
}

static int stand_in_PetscLogStagePop(void) {
    int result = petsc.PetscLogStagePop();
    if (result == 0 && state.is_open && state.depth > 1) {
        state.depth--;
        petsc_counters_record();
        spur_stage_pop();
    }
    return result;
}

static int stand_in_PetscLogStageSetVisible(int stage, petsc_word visible) {
    int result = petsc.PetscLogStageSetVisible(stage, visible);
    if (result == 0 && state.is_open)
        spur_stage_set_visible(stage_of(stage), (unsigned char)visible);
    return result;
}

/* PETSc still calls back for such an event, and takes each instance for a recursive one. */
static int deactivate(int result, int id, int step) {
    struct event *event = result == 0 ? event_of(id) : NULL;
    int saved_errno = errno;
    if (event && (step > 0 || deactivations_of(id) > 0) &&
        map_put(&state.deactivations, in_current_stage(id), deactivations_of(id) + (uint32_t)step))
        event->deactivations += (uint32_t)step;
    errno = saved_errno;
    return result;
}

static int stand_in_PetscLogEventDeactivatePush(int event) {
    return deactivate(petsc.PetscLogEventDeactivatePush(event), event, 1);
}

static int stand_in_PetscLogEventDeactivatePop(int event) {
    return deactivate(petsc.PetscLogEventDeactivatePop(event), event, -1);
}

static int stand_in_PetscLogEventSetDof(int event, petsc_word index, double value) {
    int result = petsc.PetscLogEventSetDof(event, index, value);
    if (result == 0 && event_of(event))
        spur_event_set_dof(event_of(event)->handle, (int)index, value);
    return result;
}

static int stand_in_PetscLogEventSetError(int event, petsc_word index, double value) {
    int result = petsc.PetscLogEventSetError(event, index, value);
    if (result == 0 && event_of(event))
        spur_event_set_error(event_of(event)->handle, (int)index, value);
    return result;
}

static int hook_again(int result) {
    if (state.is_open)
        hook();
    return result;
}

static int stand_in_PetscLogSet(petsc_callback *begin, petsc_callback *end) {
    return hook_again(petsc.PetscLogSet(begin, end));
}

/* Before 3.20 any callback turns on PETSc's stack of events, which aborts at an end without a begin. */
static int stand_in_PetscLogPushCurrentEvent_Internal(int event) {
    return state.is_open && !state.begin ? 0 : petsc.PetscLogPushCurrentEvent_Internal(event);
}

static int stand_in_PetscLogPopCurrentEvent_Internal(void) {
    return state.is_open && !state.end ? 0 : petsc.PetscLogPopCurrentEvent_Internal();
}

static int stand_in_PetscLogHandlerStart(void *handler) {
    return hook_again(petsc.PetscLogHandlerStart(handler));
}

static int stand_in_PetscLogHandlerStop(void *handler) {
    return hook_again(petsc.PetscLogHandlerStop(handler));
}

/* Programs ask this before they start PETSc's own logging, so spur's callbacks must not count. */
static int stand_in_PetscLogIsActive(unsigned char *low_byte) {
    int result = petsc.PetscLogIsActive(low_byte);
    if (result == 0 && state.is_open && !petsc.slot && !(state.begin && state.end))
        *low_byte = 0;
    return result;
}

#define X(name, parameters) #name,
static const char *const names[] = {PETSC_FUNCTIONS(X) "petscinitializef_"};
#undef X

static bool is_attached;

static bool attach(const struct library *library, entry_point *targets, struct error *missed) {
#define X(name, parameters) (entry_point) stand_in_##name,
    static const entry_point stand_ins[] = {PETSC_FUNCTIONS(X)(entry_point) stand_in_petscinitializef_};
#undef X
    if (is_attached)
        return library_is_second(library, missed);
    is_attached = petsc_bind(library, missed);
    for (size_t i = 0; is_attached && i < LENGTH(stand_ins); i++)
        targets[i] = stand_ins[i];
    return is_attached;
}

/* The low byte of each tells, whatever the size of a PetscBool. */
static bool ran_unseen(const struct library *library) {
    const unsigned char *is_running = library_variable(library, "PetscInitializeCalled");
    const unsigned char *has_ended = library_variable(library, "PetscFinalizeCalled");
    return !library->is_called && ((is_running && *is_running) || (has_ended && *has_ended));
}

const struct interposer petsc_interposer = {
    .title = "PETSc",
    .names = names,
    .name_count = LENGTH(names),
    .attach = attach,
    .ran_unseen = ran_unseen,
    .telltales = {"PetscOptionsCheckInitial_Private"},
    .advice = "Link it with a shared PETSc to see its events and stages",
};
