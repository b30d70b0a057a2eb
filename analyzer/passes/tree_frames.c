/* The trace does not say in which function an event began, unless it has that one's name, as PETSc's, instrumented
 * functions and OpenMP's constructs do. A list ends before such a one. Otherwise it is only sure that the outermost
 * function began first. */
#include "analyzer/passes/tree_frames.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/symbols/readable.h"

static const struct region *construct_of(const struct tree_frames *self, uint32_t context) {
    const struct context *own = &self->contexts[context];
    const struct region *region =
        own->parent == NONE ? NULL : &self->vocabulary->definitions->regions.items[own->region];
    return region && region->kind == REGION_OPENMP ? region : NULL;
}

/* The innermost function that both came through. A frame's caller has a lower number. */
static uint32_t shared_frame(const struct code *code, uint32_t frame, uint32_t other) {
    const struct code_frame *all = code->frames.items;
    while (frame != NONE && other != NONE &&
           (all[frame].caller != all[other].caller || all[frame].function != all[other].function)) {
        uint32_t *inner = all[frame].caller + 1 > all[other].caller + 1 ? &frame : &other;
        *inner = all[*inner].caller;
    }
    return other == NONE ? NONE : frame;
}

/* A parallel region has no callers, but the barrier at its end has those of the master on each thread. */
void tree_frames_init(struct tree_frames *self, const struct vocabulary *vocabulary, const struct contexts *contexts,
                      bool with_functions) {
    size_t count = contexts->list.count;
    *self = (struct tree_frames){vocabulary, contexts->list.items, .callers = must_allocate(count, sizeof(uint32_t))};
    bool *has_barrier = must_allocate(count, sizeof *has_barrier);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parent = self->contexts[i].parent;
        uint32_t frame = with_functions ? code_of_callers(vocabulary->code, self->contexts[i].callers) : NONE;
        /* A call on a file stands right under the user's function, without stdio's or an interpreter's between. */
        if (frame != NONE && self->contexts[i].activity == ACTIVITY_IO)
            frame = vocabulary->code->frames.items[frame].user;
        const struct region *construct = frame == NONE ? NULL : construct_of(self, i);
        bool ends_region = construct && construct->role == ROLE_IMPLICIT_BARRIER && construct_of(self, parent);
        self->callers[i] = ends_region ? NONE : frame;
        if (!ends_region)
            continue;
        self->callers[parent] =
            has_barrier[parent] ? shared_frame(vocabulary->code, frame, self->callers[parent]) : frame;
        has_barrier[parent] = true;
    }
    free(has_barrier);
}

void tree_frames_free(struct tree_frames *self) {
    free(self->callers);
    free(self->list.items);
}

static bool is_open_event(const struct tree_frames *self, uint32_t context, uint32_t function) {
    const struct vocabulary *vocabulary = self->vocabulary;
    uint32_t event = vocabulary->function_events[function];
    while (
        event != NONE && context != NONE &&
        (self->contexts[context].parent == NONE || vocabulary->regions[self->contexts[context].region].event != event))
        context = self->contexts[context].parent;
    return event != NONE && context != NONE;
}

/* A construct's name ends with its function, or with that and its line. */
static bool is_function_of(const struct code *code, const struct region *construct, uint32_t frame) {
    const char *function = readable_without_namespaces(code->names[code_function(code, frame)]);
    const char *line = strstr(construct->name, " @");
    size_t end = line ? (size_t)(line - construct->name) : strlen(construct->name);
    size_t length = strlen(function);
    return end > length && construct->name[end - length - 1] == ' ' &&
           memcmp(construct->name + end - length, function, length) == 0;
}

/* The master has the callers of a construct's function and the workers have none, so leaving them out gives all the
 * same paths. False if the frames do not reach the construct. */
static bool list_in_construct(struct tree_frames *self, const struct region *construct, uint32_t frame) {
    const struct code *code = self->vocabulary->code;
    for (self->list.count = 0; frame != NONE; frame = code->frames.items[frame].caller) {
        if (is_function_of(code, construct, frame))
            return true;
        *MUST_ADD(&self->list) = frame;
        if (code->frames.items[frame].is_body)
            return true;
    }
    return false;
}

size_t frames_inside(struct tree_frames *self, uint32_t context, uint32_t frame) {
    const struct code *code = self->vocabulary->code;
    const struct region *construct = frame == NONE ? NULL : construct_of(self, context);
    if (construct && list_in_construct(self, construct, frame))
        return self->list.count;
    for (self->list.count = 0; frame != NONE && !is_open_event(self, context, code_function(code, frame));
         frame = code->frames.items[frame].caller)
        *MUST_ADD(&self->list) = frame;
    self->list.count -= frame == NONE && self->list.count > 1 && self->contexts[context].parent != NONE;
    return self->list.count;
}

size_t frames_above(struct tree_frames *self, uint32_t context) {
    return frames_inside(self, self->contexts[context].parent, self->callers[context]);
}
