/* The plan is a head, where each rank's placings begin and the last one's end, and those. A rank moves its event files
 * last, so what is left in the SEALING_FOLDER shows what is still to do. */
#include "formats/trace/plan.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/base/byte_list.h"
#include "formats/base/io.h"
#include "formats/base/names.h"
#include "formats/base/workers.h"
#include "formats/trace/parts.h"

#define PLAN_FILE SEALING_FOLDER "/plan"

struct plan_head {
    uint64_t helper_count, plain, removes_journal;
};

/* The name of its event file and its definitions follow it. */
struct stored_placing {
    uint64_t id, name_bytes, definitions_bytes;
};

/* Another process may be writing the same bytes, or be done, so the file is not emptied first. */
static bool write_definitions(const char *destination, const struct placing *placing, struct error *error) {
    char *path = must_format("%s/" ARCHIVE_NAME "/%" PRIu64 ".def", destination, placing->id);
    struct output_file file = {open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666), path, 0};
    bool good = (file.descriptor >= 0 || FAIL_SYSTEM(error, "cannot create %s", path)) &&
                output_write(&file, placing->definitions.bytes, placing->definitions.size, error);
    good = output_close(&file, good, error);
    free(path);
    return good;
}

static char *final_event_path(const char *destination, uint64_t id, bool plain) {
    return must_format("%s/" ARCHIVE_NAME "/%" PRIu64 "%s", destination, id, event_suffix(plain));
}

static bool move_events(const char *destination, const struct placing *placing, bool plain, struct error *error) {
    char *path = final_event_path(destination, placing->id, plain);
    bool good = file_move(placing->event_path, path, error) || (errno == ENOENT && path_exists(path));
    free(path);
    return good;
}

static bool write_plan(const struct plan *plan, struct error *error) {
    struct byte_list *own = must_allocate(plan->helper_count, sizeof *own);
    for (const struct placing *placing = plan->placings; placing < plan->placings + plan->count; placing++) {
        if (placing->helper >= plan->helper_count || !placing->event_path)
            continue;
        const char *name = basename(placing->event_path);
        const struct stored_placing stored = {placing->id, strlen(name), placing->definitions.size};
        byte_list_add(&own[placing->helper], &stored, sizeof stored);
        byte_list_add(&own[placing->helper], name, stored.name_bytes);
        byte_list_add(&own[placing->helper], placing->definitions.bytes, stored.definitions_bytes);
    }
    struct byte_list all = {0};
    const struct plan_head head = {plan->helper_count, plan->plain, plan->removes_journal};
    byte_list_add(&all, &head, sizeof head);
    uint64_t offset = sizeof head + (head.helper_count + 1) * sizeof offset;
    for (size_t rank = 0; rank <= plan->helper_count;
         offset += rank < plan->helper_count ? own[rank].bytes.count : 0, rank++)
        byte_list_add(&all, &offset, sizeof offset);
    for (size_t rank = 0; rank < plan->helper_count; rank++) {
        byte_list_add(&all, own[rank].bytes.items, own[rank].bytes.count);
        free(own[rank].bytes.items);
    }
    char *path = must_format("%s/" PLAN_FILE, plan->destination);
    char *draft = must_format("%s.new", path);
    bool good = file_write(draft, all.bytes.items, all.bytes.count, error) && file_move(draft, path, error);
    free(draft);
    free(path);
    free(all.bytes.items);
    free(own);
    return good;
}

/* First the definitions of all, and then with `moves` the events. */
static bool place_stored(const char *destination, const uint8_t *at, const uint8_t *end, bool plain, bool moves) {
    struct error ignored;
    bool good = true;
    for (struct stored_placing stored; good && bytes_take(&at, end, &stored, sizeof stored);) {
        const uint8_t *name = at;
        if (!bytes_take(&at, end, NULL, stored.name_bytes) || !bytes_take(&at, end, NULL, stored.definitions_bytes) ||
            memchr(name, '/', stored.name_bytes))
            return false;
        struct placing placing = {stored.id,
                                  must_format("%s/" SEALING_FOLDER "/%.*s", destination, (int)stored.name_bytes, name),
                                  .definitions = {(uint8_t *)name + stored.name_bytes, stored.definitions_bytes}};
        good = moves ? move_events(destination, &placing, plain, &ignored)
                     : write_definitions(destination, &placing, &ignored);
        free(placing.event_path);
    }
    return good;
}

/* What fails here is left to the one that has written the plan, which then says why. */
bool plan_help(const char *destination, uint32_t rank, bool *removes_journal) {
    char *folder = must_format("%s/" SEALING_FOLDER, destination);
    char *path = must_format("%s/" PLAN_FILE, destination);
    struct error ignored;
    uint64_t size = 0;
    folder_refresh(folder);
    int descriptor = inner_file_open(path, &size, &ignored);
    struct plan_head head = {0};
    uint64_t ends[2];
    if (descriptor >= 0 && read_exactly(descriptor, &head, sizeof head, 0) && rank < head.helper_count &&
        read_exactly(descriptor, ends, sizeof ends, sizeof head + rank * sizeof *ends) && ends[0] <= ends[1] &&
        ends[1] <= size) {
        size = ends[1] - ends[0];
        uint8_t *bytes = must_allocate(size, 1);
        if (read_exactly(descriptor, bytes, size, ends[0]) &&
            place_stored(destination, bytes, bytes + size, head.plain, false) && files_settle(destination, &ignored))
            place_stored(destination, bytes, bytes + size, head.plain, true);
        free(bytes);
    }
    *removes_journal = head.removes_journal;
    if (descriptor >= 0)
        close(descriptor);
    free(folder);
    free(path);
    return descriptor >= 0;
}

struct listing await_helpers(const char *folder, size_t few) {
    enum { FIRST_REST_MS = 20, LONGEST_REST_MS = 500, PATIENCE_MS = LONGEST_HELPERS_REST_MS + 1000 };
    struct listing listing = {0};
    struct error ignored;
    size_t count = SIZE_MAX;
    for (unsigned rest_ms = FIRST_REST_MS, idle_ms = 0; count > few && idle_ms < PATIENCE_MS;) {
        usleep(rest_ms * 1000);
        listing_free(&listing);
        folder_list(folder, &listing, &ignored);
        idle_ms = listing.names.count < count ? 0 : idle_ms + rest_ms;
        count = listing.names.count;
        rest_ms = (unsigned)earlier(2 * (uint64_t)rest_ms, LONGEST_REST_MS);
    }
    return listing;
}

struct rest {
    const struct plan *plan;
    VECTOR(const struct placing *) placings;
    struct file_content empty;
};

static bool place(void *shared, size_t task, struct error *error) {
    const struct rest *self = shared;
    const struct plan *plan = self->plan;
    const struct placing *placing = self->placings.items[task];
    if (!write_definitions(plan->destination, placing, error))
        return false;
    if (placing->event_path)
        return move_events(plan->destination, placing, plan->plain, error);
    char *path = final_event_path(plan->destination, placing->id, plan->plain);
    bool good = file_write(path, self->empty.bytes, self->empty.size, error);
    free(path);
    return good;
}

/* libotf2 is slow to start a file, so those without events are copies of one. */
static bool make_empty_events(struct rest *self, uint64_t id, struct error *error) {
    char *path = final_event_path(self->plan->destination, id, self->plan->plain);
    struct event_file_facts unused;
    bool good = otf2_write_events(path, 0, NULL, &unused, error) && file_read(path, &self->empty, error);
    free(path);
    return good;
}

static bool let_helpers_work(const struct plan *plan, struct names *left, struct error *error) {
    enum { OWN_FILES = 2 }; /* the plan, and the folder of the global definitions */
    size_t others = OWN_FILES;
    for (size_t i = 0; i < plan->count; i++)
        others += plan->placings[i].event_path && plan->placings[i].helper >= plan->helper_count;
    if (!write_plan(plan, error))
        return false;
    char *folder = must_format("%s/" SEALING_FOLDER, plan->destination);
    struct listing listing = await_helpers(folder, others);
    for (size_t i = 0; i < listing.names.count; i++)
        must_succeed(names_add(left, 0, listing.names.items[i]) != NONE);
    bool good = listing.names.count > 0 || FAIL_SYSTEM(error, "cannot read %s", folder);
    listing_free(&listing);
    free(folder);
    return good;
}

bool plan_carry_out(const struct plan *plan, bool *was_helped, struct error *error) {
    struct rest self = {plan, .empty = {0}};
    struct names left = {0};
    bool good = plan->helper_count == 0 || let_helpers_work(plan, &left, error);
    for (const struct placing *placing = plan->placings; good && placing < plan->placings + plan->count; placing++) {
        if (placing->helper >= plan->helper_count || names_find(&left, 0, basename(placing->event_path)) != NONE)
            *MUST_ADD(&self.placings) = placing;
        if (!placing->event_path && !self.empty.bytes)
            good = make_empty_events(&self, placing->id, error);
    }
    *was_helped = self.placings.count < plan->count;
    good = good && workers_run(&(struct work){self.placings.count, &self, place, NULL, "writing"}, plan->jobs, error);
    names_free(&left);
    free(self.placings.items);
    free(self.empty.bytes);
    return good;
}
