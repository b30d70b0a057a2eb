/* Calls on files: the C library's, and MPI-IO's. Only the outermost counts, so that the `write` which another tool
 * records inside an `fwrite` is no second operation. */
#include <string.h>

#include "analyzer/replay/walker.h"
#include "formats/base/hash.h"

/* A context has so many siblings for files, and more only for those on which a call takes a millisecond. */
enum { FEW_FILE_CONTEXTS = 16, MOST_FILE_CONTEXTS = 1024, LONG_CALLS_A_SECOND = 1000 };

static struct frame *frame_of_call(const struct track *self) {
    return &self->frames.items[self->file_call.depth - 1];
}

static const struct region *region_of(const struct track *self, const struct frame *frame) {
    return &self->replay->definitions->regions.items[frame->region];
}

/* What it does unless a record says otherwise. */
static enum io_operation operation_by_name(const struct region *region) {
    if (strstr(region->name, "sync"))
        return IO_OPERATION_FSYNC;
    if (region->role != ROLE_FILE_METADATA && strstr(region->name, "read"))
        return IO_OPERATION_READ;
    if (region->role != ROLE_FILE_METADATA && (strstr(region->name, "write") || strstr(region->name, "flush")))
        return IO_OPERATION_WRITE;
    if (strstr(region->name, "open"))
        return IO_OPERATION_OPEN;
    return strstr(region->name, "seek")   ? IO_OPERATION_SEEK
           : strstr(region->name, "stat") ? IO_OPERATION_STAT
                                          : IO_OPERATION_OTHER;
}

static uint64_t calls_of_top(const struct track *self) {
    return top_frame(self)->is_fold ? self->folds.items[self->folds.count - 1].record.calls : 1;
}

static void begin(struct track *self, enum io_operation operation, bool completes) {
    struct file_call *call = &self->file_call;
    call->depth = self->frames.count;
    call->calls = calls_of_top(self);

    call->file = UNKNOWN_FILE;
    call->operation = (uint8_t)operation;
    call->size_class = 0;
    call->completes = completes;
    call->has_own_file = false;
}

void walk_begin_file_call(struct track *self) {
    const struct context *context = context_at(self, self->context);
    if (activity_is_io(context->activity) && !activity_is_mpi(context_at(self, context->parent)->activity))
        begin(self, IO_OPERATION_COUNT, false);
}

/* Requests of other kinds may have taken any part of its time. */
static bool completes_only_transfers(const struct track *self) {
    for (size_t i = 1; i < self->entries.count; i++)
        if (self->entries.items[i].record.kind != RECORD_IO_DONE)
            return false;
    return true;
}

/* The key of the context that the call's time belongs to, or 0 for the plain one. MPI-IO's waits are known by context,
 * so where files are tallied, each of its files has its own. */
static uint32_t file_key_of(const struct track *self, const struct context *plain) {
    const struct file_call *call = &self->file_call;
    const struct files *files = self->vocabulary->files;
    if (call->file == UNKNOWN_FILE)
        return call->completes ? 1 + UNKNOWN_FILE : 0;
    if (self->replay->needs.files && activity_is_mpi(plain->activity))
        return 1 + call->file;
    return self->replay->needs.history ? 1 + files->groups.items[files->group_of_file[call->file]].first_file
                                       : call->completes * (1 + UNKNOWN_FILE);
}

static void move_to_file(struct track *self, uint64_t ticks) {
    struct contexts *contexts = &self->result->contexts;
    uint32_t plain = self->context;
    uint32_t key = file_key_of(self, context_at(self, plain));
    if (key == 0 || context_at(self, plain)->file_key != 0 || context_at(self, plain)->sort != CONTEXT_PLAIN)
        return;
    uint32_t count = map_get(&self->file_call.sibling_counts, plain);
    count = count == NONE ? 0 : count;
    bool is_long = ticks >= self->replay->definitions->ticks_per_second / LONG_CALLS_A_SECOND;
    bool may_add = activity_is_mpi(context_at(self, plain)->activity) ||
                   count < (is_long ? MOST_FILE_CONTEXTS : FEW_FILE_CONTEXTS);
    size_t known = contexts->list.count;
    uint32_t found = contexts_find_file(contexts, plain, key, may_add);
    if (found == NONE)
        return;
    if (found == known) {
        context_at(self, found)->first_ticks = self->real_ticks;
        must_succeed(map_put(&self->file_call.sibling_counts, plain, count + 1));
    }
    for (size_t i = 1; i < self->entries.count; i++)
        if (self->entries.items[i].context == plain)
            self->entries.items[i].context = found;
    walk_replace_context(self, found);
}

void walk_pass_file_time(struct track *self, uint64_t until_ticks) {
    struct file_call *call = &self->file_call;
    if (call->completes && !completes_only_transfers(self)) {
        call->depth = call->parts.count = 0;
        return;
    }
    if (self->frames.count == call->depth)
        move_to_file(self, until_ticks - self->real_ticks);
    uint64_t ticks = span_clamp(self->window, until_ticks) - self->now_ticks;
    uint32_t context = frame_of_call(self)->context;
    if (ticks == 0 || !activity_is_io(context_at(self, self->context)->activity))
        return;
    if (context_at(self, context)->file_key != 0)
        file_choice_add(&context_at(self, context)->files, (struct file_choice){call->file, false});
    if (call->parts.count == 0 || call->parts.items[call->parts.count - 1].context != context)
        *MUST_ADD(&call->parts) = (struct file_call_part){context, 0};
    call->parts.items[call->parts.count - 1].ticks += ticks;
}

/* Reads and writes were counted with their bytes. */
void walk_end_file_call(struct track *self) {
    struct file_call *call = &self->file_call;
    struct contexts *contexts = &self->result->contexts;
    if (self->replay->needs.files) {
        const struct frame *frame = frame_of_call(self);
        unsigned operation = call->operation == IO_OPERATION_COUNT && !call->completes
                                 ? operation_by_name(region_of(self, frame))
                                 : call->operation;
        for (const struct file_call_part *part = call->parts.items; part < call->parts.items + call->parts.count;
             part++)
            contexts_tally(contexts, part->context, call->file, operation, call->size_class)->ticks += part->ticks;
        if (operation > IO_OPERATION_WRITE && !call->completes && !self->has_ended &&
            span_holds(self->window, self->real_ticks))
            contexts_tally(contexts, frame->context, call->file, operation, 0)->count += call->calls;
    }
    call->depth = call->parts.count = 0;
    if (call->modes.count > 0)
        map_free(&call->modes);
}

static void finish_transfer(struct track *self, const struct record *record, unsigned mode) {
    struct file_call *call = &self->file_call;
    struct transfer transfer = transfer_of(self->vocabulary, record, mode, call->depth > 0 ? call->calls : 1);
    call->size_class = (uint8_t)io_size_class(transfer.bytes / transfer.count);
    if (!span_holds(self->window, record->time_ticks))
        return;
    for (size_t i = 0; i <= self->overlaps.count; i++)
        contexts_count_transfer(&self->result->contexts, i == 0 ? self->context : self->overlaps.items[i - 1], transfer,
                                self->replay->needs.files);
}

/* False if it belongs to a transfer that is not blocking. Any thread of the rank may complete that. */
static bool take_transfer(struct track *self, const struct record *record) {
    struct file_call *call = &self->file_call;
    uint64_t key = hash_number(record->resource, record->request);
    unsigned mode = record->kind == RECORD_IO ? record->code % IO_NON_BLOCKING : map_take(&call->modes, key);
    if (mode == NONE) {
        if (call->depth == 0 && is_in_mpi_call(self) && context_at(self, self->context)->activity == ACTIVITY_COMM &&
            !activity_is_mpi(context_at(self, context_at(self, self->context)->parent)->activity))
            begin(self, IO_OPERATION_COUNT, true);
        call->completes = call->operation == IO_OPERATION_COUNT;
        return false;
    }
    if (mode <= IO_WRITE) {
        call->operation = mode == IO_READ ? IO_OPERATION_READ : IO_OPERATION_WRITE;
        call->size_class = (uint8_t)io_size_class(record->bytes / (call->depth > 0 ? call->calls : 1));
    }
    if (record->kind == RECORD_IO_DONE && mode <= IO_WRITE)
        finish_transfer(self, record, mode);
    else if (record->kind == RECORD_IO && (record->code & IO_NON_BLOCKING))
        return false;
    else if (record->kind == RECORD_IO)
        must_succeed(map_put(&call->modes, key, mode));
    return true;
}

static enum io_operation operation_of_metadata(const struct record *record) {
    static const enum io_operation operations[METADATA_COUNT] = {[METADATA_OPEN] = IO_OPERATION_OPEN,
                                                                 [METADATA_STAT] = IO_OPERATION_STAT,
                                                                 [METADATA_SEEK] = IO_OPERATION_SEEK,
                                                                 [METADATA_DELETE] = IO_OPERATION_OTHER,
                                                                 [METADATA_OTHER] = IO_OPERATION_OTHER};
    return record->kind == RECORD_FILE_OPEN    ? IO_OPERATION_OPEN
           : record->kind == RECORD_FILE_CLOSE ? IO_OPERATION_CLOSE
           : record->code < METADATA_COUNT     ? operations[record->code]
                                               : IO_OPERATION_OTHER;
}

static bool is_in_inner_call(const struct track *self) {
    return self->frames.count > 1 && region_of(self, top_frame(self))->kind == REGION_IO &&
           self->frames.count != self->file_call.depth;
}

/* In spur's traces only a signal's handler makes such a call, which moves other bytes than the call around it. Its time
 * stays with that. */
static void add_handlers_transfer(struct track *self, const struct record *record) {
    struct file_call *call = &self->file_call;
    if (record->kind == RECORD_IO)
        call->inner_mode = record->code;
    if (record->kind == RECORD_IO_DONE && call->inner_mode <= IO_WRITE && span_holds(self->window, record->time_ticks))
        contexts_count_transfer(&self->result->contexts, self->context,
                                transfer_of(self->vocabulary, record, call->inner_mode, calls_of_top(self)),
                                self->replay->needs.files);
}

static void note_opening(struct track *self, uint32_t context, uint32_t file, const struct record *record) {
    if (record->kind == RECORD_FILE_OPEN && record->code % FILE_SYNCHRONOUS != FILE_READ_ONLY &&
        self->replay->needs.files && file != UNKNOWN_FILE)
        contexts_tally(&self->result->contexts, context, file, IO_OPERATION_OPEN, 0)->flags |=
            record->code & FILE_SYNCHRONOUS ? OPENED_SYNCHRONOUS : OPENED_BUFFERED;
}

static unsigned operation_of_totals(const struct track *self, const struct record *record) {
    const struct context *context = context_at(self, self->context);
    if (record->kind == RECORD_IO_DONE)
        return IO_OPERATION_COUNT;
    if (record->kind == RECORD_IO && record->code % IO_NON_BLOCKING <= IO_WRITE)
        return record->code % IO_NON_BLOCKING == IO_READ ? IO_OPERATION_READ : IO_OPERATION_WRITE;
    if (record->kind != RECORD_IO && record->kind != RECORD_OTHER)
        return operation_of_metadata(record);
    return context->parent == NONE ? IO_OPERATION_OTHER
                                   : operation_by_name(&self->replay->definitions->regions.items[context->region]);
}

/* The time of a call that only completes transfers is I/O, as it is where the call has records. */
static uint32_t move_completions(struct track *self, uint64_t ticks) {
    struct contexts *contexts = &self->result->contexts;
    bool is_plain = context_at(self, self->context)->activity == ACTIVITY_COMM && !is_in_mpi_call(self);
    uint32_t found = is_plain ? contexts_find_file(contexts, self->context, 1 + UNKNOWN_FILE, true) : NONE;
    if (found == NONE)
        return self->context;
    context_at(self, found)->first_ticks = earlier(context_at(self, found)->first_ticks, self->real_ticks);
    context_at(self, found)->self_ticks += ticks;
    self->moved_ticks += ticks;
    return found;
}

void walk_add_file_totals(struct track *self, uint32_t resource, uint32_t detail, struct file_tally sums) {
    struct record record = record_of_file_detail(detail);
    uint32_t file = self->vocabulary->files ? file_of_resource(self->vocabulary->files, resource) : UNKNOWN_FILE;
    unsigned operation = operation_of_totals(self, &record);
    uint32_t context = record.kind == RECORD_IO_DONE ? move_completions(self, sums.ticks) : self->context;
    for (size_t i = 0; i <= self->overlaps.count; i++) {
        struct context *own = context_at(self, i == 0 ? context : self->overlaps.items[i - 1]);
        *(operation == IO_OPERATION_READ ? &own->bytes_read : &own->bytes_written) += sums.bytes;
    }
    if (!self->replay->needs.files)
        return;
    note_opening(self, context, file, &record);
    struct file_tally *tally =
        contexts_tally(&self->result->contexts, context, file, operation, size_class_of_detail(detail));
    /* As with records, a read or write counts only where it says what it has moved. */
    tally->count += operation > IO_OPERATION_WRITE || record.kind == RECORD_IO ? sums.count : 0;
    tally->bytes += sums.bytes;
    tally->ticks += sums.ticks;
    tally->flags |= record.kind == RECORD_IO && (record.code & IO_NON_BLOCKING) ? MOVED_IN_BACKGROUND : 0;
}

void walk_add_file_record(struct track *self, const struct record *record) {
    struct file_call *call = &self->file_call;
    uint32_t file =
        self->vocabulary->files ? file_of_resource(self->vocabulary->files, record->resource) : UNKNOWN_FILE;
    note_opening(self, self->context, file, record);
    if (is_in_inner_call(self)) {
        if (definitions_are_spurs(self->replay->definitions))
            add_handlers_transfer(self, record);
        call->file = call->has_own_file || file == UNKNOWN_FILE ? call->file : file;
        return;
    }
    bool is_transfer = record->kind == RECORD_IO || record->kind == RECORD_IO_DONE;
    bool is_settled = !is_transfer || take_transfer(self, record);
    if (!is_transfer && call->operation > IO_OPERATION_WRITE)
        call->operation = (uint8_t)operation_of_metadata(record);
    if (file != UNKNOWN_FILE) {
        call->file = file;
        call->has_own_file = true;
    }
    if (!is_settled || (is_in_mpi_call(self) && record->kind != RECORD_METADATA))
        walk_add_mpi_record(self, record, false);
}
