/* Replays each rank's tracks, joins them, and leaves the rank's summary. */
#include "analyzer/replay/replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/replay/observations.h"
#include "analyzer/replay/track.h"
#include "formats/base/heap.h"
#include "formats/base/must.h"

/* With fewer ranks than this for each worker, the tracks of one rank are tasks of their own. */
enum { RANKS_PER_JOB = 4 };

/* A rank whose replay is under way. */
struct rank_replay {
    struct rank_summary summary;
    struct track **tracks; /* those that are open, by the location's place in the rank */
    struct track_result *results;
    size_t thread_count, first_thread;
    bool has_too_many_paths;
};

static void add_job(struct replay *self, const uint32_t *ranks, uint32_t count) {
    struct group job = {must_allocate(count, sizeof *ranks), 0};
    for (uint32_t i = 0; i < count; i++) {
        uint32_t rank = ranks ? ranks[i] : i;
        if (self->ranks[rank].job == NONE) {
            self->ranks[rank].job = (uint32_t)self->mpi_jobs.count;
            job.ranks[job.size++] = rank;
        }
    }
    *MUST_ADD(&self->mpi_jobs) = job;
}

/* Where no communicator is named MPI_COMM_WORLD, all of MPI's ranks are one job. */
static void find_jobs(struct replay *self) {
    const struct definitions *definitions = self->definitions;
    for (size_t i = 0; i < definitions->communicators.count; i++) {
        const struct communicator *communicator = &definitions->communicators.items[i];
        if (communicator->group != NONE && strcmp(communicator->name, WORLD_NAME) == 0)
            add_job(self, definitions->groups.items[communicator->group].ranks,
                    definitions->groups.items[communicator->group].size);
    }
    add_job(self, NULL, definitions->mpi_rank_count);
}

struct map find_first_sides(const struct definitions *definitions) {
    struct map sides = {0};
    for (size_t i = 0; i < definitions->communicators.count; i++) {
        const struct communicator *on = &definitions->communicators.items[i];
        if (on->group == NONE || on->second_group == NONE)
            continue;
        const struct group *first = &definitions->groups.items[on->group];
        if (first->size == 0 || map_get(&sides, pair_key(on->group, first->ranks[0])) != NONE)
            continue;
        for (uint32_t k = 0; k < first->size; k++)
            must_succeed(map_put(&sides, pair_key(on->group, first->ranks[k]), 0));
    }
    return sides;
}

/* What the program and each track cost in any case comes first. A pass over all tracks has a few readers for each. */
void replay_init(struct replay *self, size_t memory_bytes) {
    enum { PROGRAM_BYTES = 12 << 20, TRACK_BYTES = 4096, READERS_PER_TRACK = 4 };
    size_t track_count = self->definitions->locations.count;
    size_t rank_count = self->definitions->ranks.count;
    store_init(&self->store, memory_bytes - earlier(PROGRAM_BYTES + track_count * TRACK_BYTES, memory_bytes),
               track_count * READERS_PER_TRACK);
    self->tracks = must_allocate(track_count, sizeof *self->tracks);
    self->data = must_allocate(track_count, sizeof *self->data);
    self->ranks = must_allocate(rank_count, sizeof *self->ranks);
    self->running = must_allocate(rank_count, sizeof(struct rank_replay *));
    self->context_facts = must_allocate(rank_count, sizeof(struct stream *));
    for (uint32_t rank = 0; rank < rank_count; rank++)
        self->ranks[rank] = (struct rank_facts){NONE, .lowest_sender = rank, .highest_sender = rank};
    for (size_t track = 0; track < track_count; track++)
        self->data[track].samples = NONE;
    for (uint32_t location = 0; location < track_count; location++) {
        const struct location *own = &self->definitions->locations.items[location];
        if (own->kind == LOCATION_SAMPLES && own->sampled != NONE && rank_of_track(self, own->sampled) == own->rank)
            self->data[own->sampled].samples = location;
    }
    find_jobs(self);
    self->first_sides = find_first_sides(self->definitions);
    self->sequence_count = thread_sequence(self, rank_count);
    self->sequence_lengths = must_allocate(self->sequence_count, sizeof *self->sequence_lengths);
    struct partitions *all[] = {&self->messages, &self->collectives, &self->neighbours, &self->summaries};
    for (size_t i = 0; i < LENGTH(all); i++)
        partitions_init(all[i], rank_count);
}

void tell_listeners(const struct listener *listeners, size_t listener_count, uint32_t location,
                    const struct cursor *cursor, const struct record *records, size_t count) {
    for (const struct listener *listener = listeners; listener < listeners + listener_count; listener++)
        if (listener->see_records)
            listener->see_records(listener->self, location, cursor, records, count);
}

void read_for_listeners(const struct trace *trace, uint32_t location, const struct listener *listeners,
                        size_t listener_count) {
    struct record records[CURSOR_BATCH];
    struct cursor *cursor = trace->open_cursor(trace, location);
    for (size_t count = 1; count > 0;) {
        count = cursor->read(cursor, records);
        tell_listeners(listeners, listener_count, location, cursor, records, count);
    }
    cursor->close(cursor);
}

static enum location_kind kind_of(const struct replay *self, size_t location) {
    return self->definitions->locations.items[location].kind;
}

static bool is_track(const struct replay *self, size_t location) {
    return (kind_of(self, location) == LOCATION_THREAD || kind_of(self, location) == LOCATION_DEVICE) &&
           rank_of_track(self, (uint32_t)location) != NONE;
}

static struct rank_replay *begin_rank(struct replay *self, size_t rank) {
    if (self->running[rank])
        return self->running[rank];
    struct share tracks = tracks_of_rank(self, rank);
    struct rank_replay *own = self->running[rank] = must_allocate(1, sizeof *own);
    own->tracks = must_allocate(tracks.end - tracks.first, sizeof(struct track *));
    own->results = must_allocate(tracks.end - tracks.first, sizeof *own->results);
    for (size_t location = tracks.end; location-- > tracks.first;) {
        own->summary.totals.track_counts[TRACK_DEVICE] += kind_of(self, location) == LOCATION_DEVICE;
        own->summary.totals.track_counts[TRACK_THREAD] += kind_of(self, location) == LOCATION_THREAD;
        own->first_thread = kind_of(self, location) == LOCATION_THREAD ? location - tracks.first : own->first_thread;
    }
    own->thread_count = own->summary.totals.track_counts[TRACK_THREAD];
    return own;
}

/* With `finishes`, the track is closed then. */
static bool advance_location(struct replay *self, size_t location, bool finishes, struct error *error) {
    if (!is_track(self, location)) {
        if (finishes && self->needs.locations >> kind_of(self, location) & 1)
            read_for_listeners(self->trace, (uint32_t)location, self->listeners.items, self->listeners.count);
        return true;
    }
    uint32_t rank = rank_of_track(self, (uint32_t)location);
    struct rank_replay *own = self->running[rank];
    size_t place = location - tracks_of_rank(self, rank).first;
    struct track_result *result = &own->results[place];
    bool is_thread = kind_of(self, location) == LOCATION_THREAD;
    bool is_alone = is_thread && own->thread_count == 1;
    if (!own->tracks[place]) {
        bool is_direct = is_alone || (is_thread && !self->needs.operations);
        own->tracks[place] =
            track_open(self, (uint32_t)location,
                       is_direct ? operations_begin(self, rank, &result->contexts, &own->summary) : NULL, result);
    }
    bool good = track_advance(own->tracks[place], error);
    if (!finishes)
        return good;
    track_close(own->tracks[place]);
    own->tracks[place] = NULL;
    if (!is_alone && good) {
        contexts_write(&result->contexts, result->saved_contexts = stream_new(&self->store, sizeof(uint64_t)));
        stream_finish(result->saved_contexts);
        contexts_free(&result->contexts);
    }
    return good;
}

/* Gives the numbers that each track's contexts get, by its place. */
static uint32_t **join_contexts(struct replay *self, size_t rank, enum track_kind kind) {
    struct rank_replay *own = self->running[rank];
    struct contexts *all = &own->summary.contexts[kind];
    struct share tracks = tracks_of_rank(self, rank);
    uint32_t **numbers = must_allocate(tracks.end - tracks.first, sizeof *numbers);
    size_t *counts = must_allocate(tracks.end - tracks.first, sizeof *counts);
    for (size_t place = 0; place < tracks.end - tracks.first; place++) {
        struct track_result *result = &own->results[place];
        if (!result->saved_contexts ||
            (kind_of(self, tracks.first + place) == LOCATION_DEVICE) != (kind == TRACK_DEVICE))
            continue;
        struct reader saved = {.slice = stream_finish(result->saved_contexts)};
        struct contexts contexts = contexts_read(&saved);
        reader_close(&saved);
        numbers[place] = contexts_join(all, &contexts, self->vocabulary->extras);
        counts[place] = numbers[place] ? contexts.list.count : 0;
        own->has_too_many_paths |= !numbers[place];
        contexts_free(&contexts);
    }
    uint32_t *sorted = contexts_sort(all);
    for (size_t place = 0; place < tracks.end - tracks.first; place++) {
        for (size_t i = 0; i < counts[place]; i++)
            numbers[place][i] = sorted[numbers[place][i]];
        if (kind != TRACK_THREAD || counts[place] == 0)
            continue;
        struct track_data *data = &self->data[tracks.first + place];
        self->tracks[tracks.first + place].context = numbers[place][self->tracks[tracks.first + place].context];
        data->numbers = stream_new(&self->store, sizeof **numbers);
        stream_write(data->numbers, numbers[place], counts[place] * sizeof **numbers);
        stream_finish(data->numbers);
    }
    free(sorted);
    free(counts);
    return numbers;
}

static uint64_t entry_ticks(const struct mpi_entry *entry) {
    return entry->is_call ? entry->call.call.begin_ticks : entry->record.time_ticks;
}

/* Merges the threads' calls by time. Of equal times, the lower thread's come first. */
static void join_operations(struct replay *self, size_t rank, uint32_t *const *numbers) {
    struct rank_replay *own = self->running[rank];
    struct share tracks = tracks_of_rank(self, rank);
    struct source {
        struct reader entries;
        struct mpi_thread thread;
    } *sources = must_allocate(tracks.end - tracks.first, sizeof *sources);
    struct operations *operations =
        operations_begin(self, (uint32_t)rank, &own->summary.contexts[TRACK_THREAD], &own->summary);
    struct heap queue = {0};
    for (size_t place = 0; place < tracks.end - tracks.first; place++) {
        sources[place].entries.slice = stream_finish(own->results[place].entries);
        sources[place].thread.track = (uint32_t)(tracks.first + place);
        if (reader_has_more(&sources[place].entries))
            heap_push(&queue, (struct heap_item){entry_ticks(READ_AT(&sources[place].entries, struct mpi_entry, 0)),
                                                 .whole = place});
    }
    while (queue.count > 0) {
        size_t place = queue.items[0].whole;
        struct reader *entries = &sources[place].entries;
        struct mpi_entry entry = *READ_AT(entries, struct mpi_entry, entries->next++);
        entry.context = numbers[place][entry.context];
        if (entry.is_call && !(entry.call.flags & OPERATION_HAS_SEGMENTS))
            entry.call.call.context = numbers[place][entry.call.call.context];
        operations_add(operations, &sources[place].thread, &entry);
        if (!reader_has_more(entries)) {
            heap_pop(&queue);
            reader_close(entries);
        } else if (queue.count > 1) {
            heap_replace_first(
                &queue,
                (struct heap_item){entry_ticks(READ_AT(entries, struct mpi_entry, entries->next)), .whole = place});
        }
    }
    operations_end(operations);
    free(queue.items);
    free(sources);
}

static void join_tracks(struct replay *self, size_t rank, enum track_kind kind) {
    struct rank_replay *own = self->running[rank];
    struct share tracks = tracks_of_rank(self, rank);
    uint32_t **numbers = join_contexts(self, rank, kind);
    if (kind == TRACK_THREAD && !own->has_too_many_paths)
        join_operations(self, rank, numbers);
    for (size_t place = 0; place < tracks.end - tracks.first; place++)
        free(numbers[place]);
    free(numbers);
}

static int compare_notes(const void *left, const void *right) {
    const struct note *a = left;
    const struct note *b = right;
    return a->ticks != b->ticks ? COMPARE(a->ticks, b->ticks) : COMPARE(a->number, b->number);
}

static void add_thread(struct rank_totals *totals, const struct track_result *result, uint64_t *outcome_ticks) {
    totals->first_ticks = earlier(totals->first_ticks, result->first_ticks);
    totals->last_ticks = later(totals->last_ticks, result->last_ticks);
    totals->flush_ticks += result->flush_ticks;
    totals->step_count += result->step_count;
    totals->has_petsc |= result->has_petsc;
    totals->has_events |= result->has_counts;
    if (result->outcome.kind != OUTCOME_UNKNOWN && result->outcome_ticks >= *outcome_ticks) {
        totals->outcome = result->outcome;
        *outcome_ticks = result->outcome_ticks;
    }
}

static void keep_slices(struct rank_summary *summary, const struct track_result *result, uint32_t location) {
    if (summary->slices.list.count > 0)
        return;
    summary->totals.slice_location = location;
    for (size_t i = 0; i < result->slices.count; i++)
        *MUST_ADD(&summary->slices.list) = result->slices.items[i];
}

/* Of what happens on several tracks, the first is the example of a finding, and the last setting holds. */
static void add_up_tracks(struct replay *self, size_t rank) {
    struct rank_replay *own = self->running[rank];
    struct rank_summary *summary = &own->summary;
    struct rank_totals *totals = &summary->totals;
    struct share tracks = tracks_of_rank(self, rank);
    VECTOR(struct note) notes = {0};
    uint64_t outcome_ticks = 0;
    bool has_records = false;
    bool has_aborted = false;
    totals->first_ticks = UINT64_MAX;
    for (size_t location = tracks.first; location < tracks.end; location++) {
        const struct track_result *result = &own->results[location - tracks.first];
        bool is_thread = kind_of(self, location) == LOCATION_THREAD;
        for (size_t i = 0; i < result->notes.count; i++) {
            struct note note = result->notes.items[i];
            note.number = (uint32_t)notes.count;
            *MUST_ADD(&notes) = note;
        }
        for (size_t i = 0; i < result->settings.list.count; i++)
            settings_put(&summary->settings[is_thread ? TRACK_THREAD : TRACK_DEVICE], result->settings.list.items[i]);
        if (is_thread && result->has_records)
            add_thread(totals, result, &outcome_ticks);
        keep_slices(summary, result, (uint32_t)location);
        has_records |= is_thread && result->has_records;
        has_aborted |= result->has_aborted;
    }
    sort_items(notes.items, notes.count, sizeof *notes.items, compare_notes);
    for (size_t i = 0; i < notes.count; i++)
        findings_note(&summary->findings, notes.items[i].kind, notes.items[i].count, notes.items[i].example);
    free(notes.items);
    findings_note(&summary->findings, FINDING_MISSING_RANK, !has_records, NULL);
    /* MPI_Abort ends in an exit with its code, or in a kill by the launcher, as the library likes. */
    if (has_aborted && totals->outcome.kind != OUTCOME_RUNNING) {
        findings_note(&summary->findings, FINDING_KILLED, summary->findings.of[FINDING_KILLED].count == 0, NULL);
        totals->outcome =
            (struct outcome){OUTCOME_ABORTED, totals->outcome.kind == OUTCOME_EXITED && totals->outcome.has_number,
                             totals->outcome.number};
    }
}

static void note_contexts(struct replay *self, size_t rank) {
    struct rank_summary *summary = &self->running[rank]->summary;
    const struct contexts *contexts = &summary->contexts[TRACK_THREAD];
    const struct vocabulary *vocabulary = self->vocabulary;
    bool is_spurs = definitions_are_spurs(self->definitions);
    struct stream *facts = NULL;
    if (self->needs.waits || self->needs.counts)
        facts = self->context_facts[rank] = stream_new(&self->store, sizeof(struct context_facts));
    for (const struct context *context = contexts->list.items; context < contexts->list.items + contexts->list.count;
         context++) {
        if (facts)
            *STREAM_ADD(facts, struct context_facts) = facts_of_context(context);
        if (context->parent == NONE || context->sort == CONTEXT_OVERLAP)
            continue;
        const struct region *region = &self->definitions->regions.items[context->region];
        summary->totals.has_events = true;
        summary->totals.has_mpi |= activity_is_mpi(context->activity);
        if (vocabulary->regions[context->region].event == vocabulary->pause_event)
            findings_note(&summary->findings, FINDING_PAUSED, 1, NULL);
        if (is_spurs && region->role == ROLE_COMPILED && strstr(region->name, OFFSET_MARK))
            findings_note(&summary->findings, FINDING_UNNAMED_FUNCTIONS, 1, region->name);
    }
    stream_finish(facts);
    const struct finding *found = summary->findings.of;
    self->ranks[rank].has_lost_records = found[FINDING_PAUSED].count || found[FINDING_DAMAGED].count ||
                                         found[FINDING_STOPPED].count || found[FINDING_SIZE_LIMIT].count ||
                                         found[FINDING_MISSING_RANK].count;
}

static void *read_all(struct stream *stream) {
    struct reader reader = {.slice = stream_finish(stream)};
    void *rows = must_allocate(stream->count, stream->row_bytes);
    reader_read(&reader, rows, stream->count * stream->row_bytes);
    reader_close(&reader);
    return rows;
}

struct context_facts *replay_context_facts(const struct replay *self, size_t rank, size_t *count) {
    *count = self->context_facts[rank]->count;
    return read_all(self->context_facts[rank]);
}

uint32_t *replay_context_numbers(const struct replay *self, size_t track) {
    return self->data[track].numbers ? read_all(self->data[track].numbers) : NULL;
}

static void free_rank(struct replay *self, size_t rank) {
    struct rank_replay *own = self->running[rank];
    struct share tracks = tracks_of_rank(self, rank);
    for (size_t place = 0; place < tracks.end - tracks.first; place++)
        track_close(own->tracks[place]);
    for (struct track_result *result = own->results; result < own->results + (tracks.end - tracks.first); result++) {
        contexts_free(&result->contexts);
        stream_free(result->saved_contexts);
        stream_free(result->entries);
        settings_free(&result->settings);
        for (size_t i = 0; i < result->notes.count; i++)
            free(result->notes.items[i].example);
        free(result->notes.items);
        free(result->slices.items);
    }
    rank_summary_free(&own->summary);
    free(own->tracks);
    free(own->results);
    free(own);
    self->running[rank] = NULL;
}

static bool end_rank(void *shared, size_t rank, struct error *error) {
    struct replay *self = shared;
    struct rank_replay *own = self->running[rank];
    if (!own)
        return true;
    if (own->thread_count != 1)
        join_tracks(self, rank, TRACK_THREAD);
    if (own->summary.totals.track_counts[TRACK_DEVICE] > 0)
        join_tracks(self, rank, TRACK_DEVICE);
    if (own->has_too_many_paths)
        return FAIL(error, "cannot analyse rank %zu of %s: it has more than %d call paths, which is spur's limit", rank,
                    self->trace->path, MAX_CONTEXTS);
    if (own->thread_count == 1) {
        own->summary.contexts[TRACK_THREAD] = own->results[own->first_thread].contexts;
        own->results[own->first_thread].contexts = (struct contexts){0};
    }
    if (self->needs.code)
        estimate_other_threads(self, rank, &own->summary.contexts[TRACK_THREAD]);
    add_up_tracks(self, rank);
    note_contexts(self, rank);
    partitions_add(&self->summaries, rank, 0, rank_summary_write(&own->summary, &self->store));
    free_rank(self, rank);
    for (size_t i = 0; i < self->listeners.count && store_is_sound(&self->store, error); i++)
        if (self->listeners.items[i].end_rank)
            self->listeners.items[i].end_rank(self->listeners.items[i].self, (uint32_t)rank);
    struct share tracks = tracks_of_rank(self, rank);
    for (struct track_data *data = self->data + tracks.first; data < self->data + tracks.end; data++) {
        stream_free(data->changes);
        data->changes = NULL;
    }
    return true;
}

static bool advance_rank(void *shared, size_t rank, struct error *error) {
    struct replay *self = shared;
    struct share tracks = tracks_of_rank(self, rank);
    bool good = begin_rank(self, rank);
    for (size_t location = tracks.first; good && location < tracks.end; location++)
        good = advance_location(self, location, false, error);
    return good;
}

bool replay_advance(struct replay *self, struct error *error) {
    return workers_run(&(struct work){self->definitions->ranks.count, self, advance_rank, NULL, "reading"}, self->jobs,
                       error);
}

/* The main thread comes first, since the others follow its stages. */
static bool replay_rank(void *shared, size_t rank, struct error *error) {
    struct replay *self = shared;
    struct share ranks = team_share(self->definitions->ranks.count);
    struct share tracks = tracks_of_rank(self, rank);
    bool is_whole = tracks.end - tracks.first <= 1 || self->jobs == 1 || !self->needs.operations ||
                    ranks.end - ranks.first >= RANKS_PER_JOB * self->jobs;
    bool good = begin_rank(self, rank);
    for (size_t location = tracks.first; good && location < (is_whole ? tracks.end : tracks.first + 1); location++)
        good = advance_location(self, location, true, error);
    return good && (!is_whole || end_rank(self, rank, error));
}

static struct share own_tracks(const struct replay *self) {
    struct share ranks = team_share(self->definitions->ranks.count);
    return ranks.first == ranks.end
               ? (struct share){0, 0}
               : (struct share){tracks_of_rank(self, ranks.first).first, tracks_of_rank(self, ranks.end - 1).end};
}

static bool replay_other_location(void *shared, size_t task, struct error *error) {
    struct replay *self = shared;
    return advance_location(self, self->other_locations.items[task], true, error);
}

void replay_share_tracks(struct replay *self) {
    team_fill(self->tracks, sizeof *self->tracks, own_tracks(self));
}

bool replay_finish(struct replay *self, struct error *error) {
    size_t rank_count = self->definitions->ranks.count;
    if (!team_run((struct work){rank_count, self, replay_rank, NULL, "reading"}, self->jobs, &self->store, error))
        return false;
    for (uint32_t location = 0; location < self->definitions->locations.count; location++) {
        uint32_t rank = rank_of_track(self, location);
        if (rank == NONE ? team_leads() : self->running[rank] && location != tracks_of_rank(self, rank).first)
            *MUST_ADD(&self->other_locations) = location;
    }
    struct work others = {self->other_locations.count, self, replay_other_location, NULL, "reading threads"};
    if (!team_agree(workers_run(&others, self->jobs, error), error) ||
        !team_run((struct work){rank_count, self, end_rank, NULL, "joining threads"}, self->jobs, &self->store, error))
        return false;
    replay_share_tracks(self);
    team_fill(self->ranks, sizeof *self->ranks, team_share(rank_count));
    return true;
}

void replay_stop(struct replay *self) {
    for (size_t rank = 0; rank < self->summaries.count; rank++)
        if (self->running[rank])
            free_rank(self, rank);
}

void replay_free(struct replay *self) {
    for (size_t rank = 0; rank < self->summaries.count; rank++)
        stream_free(self->context_facts[rank]);
    for (struct track_data *data = self->data; data < self->data + self->definitions->locations.count; data++) {
        stream_free(data->segments);
        stream_free(data->thread_events);
        stream_free(data->changes);
        stream_free(data->numbers);
        stream_free(data->observations);
        stream_free(data->marks);
        free(data->awaited.items);
    }
    for (size_t i = 0; i < self->mpi_jobs.count; i++)
        free(self->mpi_jobs.items[i].ranks);
    struct partitions *partitions[] = {&self->messages, &self->collectives, &self->neighbours, &self->summaries};
    for (size_t i = 0; i < LENGTH(partitions); i++)
        partitions_free(partitions[i]);
    map_free(&self->first_sides);
    store_free(&self->store);
    void *all[] = {self->listeners.items,
                   self->mpi_jobs.items,
                   self->tracks,
                   self->data,
                   self->ranks,
                   self->running,
                   self->context_facts,
                   self->sequence_lengths,
                   self->other_locations.items};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
}

uint32_t last_track_of(const struct replay *replay, size_t rank) {
    uint32_t last = main_track_of(replay, rank);
    if (last == NONE || !replay->tracks[last].has_thread_end)
        return last;
    struct share tracks = tracks_of_rank(replay, rank);
    for (uint32_t track = (uint32_t)tracks.first; track < tracks.end; track++)
        if (replay->tracks[track].has_thread_events &&
            replay->tracks[track].last_ticks > replay->tracks[last].last_ticks)
            last = track;
    return last;
}
