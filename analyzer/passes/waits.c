/* Numbers the call paths, cuts the histories into pieces, and runs the passes over those. */
#include "analyzer/passes/waits.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/passes/attribution.h"
#include "formats/base/hash.h"
#include "formats/base/must.h"

void waiting_init(struct waiting *self, struct linking *linking, struct paths *paths, struct share ranks, bool draws) {
    const struct definitions *definitions = linking->replay->definitions;
    *self = (struct waiting){
        linking->replay, linking,
        .paths = paths,  .draws = draws,
        ranks,           .histories = must_allocate(paths ? definitions->locations.count : 0, sizeof(struct history))};
    partitions_init(&self->results, definitions->ranks.count);
    partitions_init(&self->figures, 1);
    partitions_init(&self->code_figures, 1);
    partitions_init(&self->critical_spans, 1);
    partitions_init(&self->timelines, 1);
}

/* The user's frame that made a call on a file, or NONE. */
static uint32_t site_of(const struct vocabulary *vocabulary, const struct context_facts *context) {
    return context->callers ? code_user(vocabulary->code, code_of_callers(vocabulary->code, context->callers)) : NONE;
}

/* A call on a file has a path for each line that makes it and each group of files, so a cause has both exactly. */
static uint64_t key_of_path(const struct vocabulary *vocabulary, uint32_t parent, const struct context_facts *context) {
    uint64_t key = pair_key(parent, vocabulary->regions[context->region].event);
    if (!activity_is_io(context->activity))
        return key;
    uint32_t frame = site_of(vocabulary, context);
    if (frame != NONE)
        key = hash_number(hash_number(0, key),
                          pair_key(code_function(vocabulary->code, frame), vocabulary->code->frames.items[frame].line));
    return hash_number(hash_number(1, key),
                       context->file_key ? vocabulary->files->group_of_file[context->file_key - 1] : NONE);
}

/* Another tool's `write` inside an `fwrite` is a part of that one. */
static bool has_path_of_parent(const struct replay *replay, bool is_parent_io, const struct context_facts *context) {
    return is_parent_io && replay->definitions->regions.items[context->region].kind == REGION_IO;
}

uint32_t path_of_child(const struct waiting *self, uint32_t parent_path, const struct context_facts *context) {
    if (has_path_of_parent(self->replay, self->paths->list.items[parent_path].is_io, context))
        return parent_path;
    return map_get(activity_is_io(context->activity) ? &self->io_paths : &self->paths->by_key,
                   key_of_path(self->replay->vocabulary, parent_path, context));
}

static uint32_t add_path(struct waiting *self, uint32_t parent, const struct context_facts *context) {
    const struct vocabulary *vocabulary = self->replay->vocabulary;
    uint32_t number = path_of_child(self, parent, context);
    if (number != NONE)
        return number;
    bool is_io = activity_is_io(context->activity);
    bool is_between_threads = vocabulary_is_between_threads(vocabulary, context->activity, context->region);
    number = paths_add(self->paths, parent, vocabulary->regions[context->region].event,
                       is_between_threads ? STARTING_NAME : vocabulary_name(vocabulary, context->region));
    must_succeed(
        map_put(is_io ? &self->io_paths : &self->paths->by_key, key_of_path(vocabulary, parent, context), number));
    struct path *path = &self->paths->list.items[number];
    path->is_call = context->activity != ACTIVITY_COMPUTE;
    path->kind = vocabulary->definitions->regions.items[context->region].kind;
    path->is_io = is_io;
    path->frame = is_io ? site_of(vocabulary, context) : NONE;
    return number;
}

/* Each process lists those of its ranks, as the first context of each with its parent's place in the list. All then add
 * the lists in order, as one process would have found them. */
static bool number_paths(struct waiting *self, struct error *error) {
    const struct replay *replay = self->replay;
    VECTOR(struct context_facts) found = {0};
    struct map known = {0};
    struct share ranks = team_share(replay->definitions->ranks.count);
    *MUST_ADD(&found) = (struct context_facts){.parent = NONE};
    for (size_t rank = ranks.first, count; rank < ranks.end && found.count <= MAX_CONTEXTS; rank++) {
        struct context_facts *contexts = replay_context_facts(replay, rank, &count);
        uint32_t *numbers = must_allocate(count, sizeof *numbers);
        for (size_t i = 0; i < count; i++) {
            struct context_facts context = contexts[i];
            if (context.parent == NONE || context.sort == CONTEXT_OVERLAP)
                continue;
            context.parent = numbers[context.parent];
            uint64_t key = key_of_path(replay->vocabulary, context.parent, &context);
            if ((numbers[i] = map_get(&known, key)) != NONE)
                continue;
            must_succeed(map_put(&known, key, numbers[i] = (uint32_t)found.count));
            *MUST_ADD(&found) = context;
        }
        free(contexts);
        free(numbers);
    }
    map_free(&known);
    TEAM_JOIN_VECTORS(&found);
    uint32_t *paths = must_allocate(found.count, sizeof *paths);
    paths_add(self->paths, NONE, 0, "");
    for (size_t i = 0, root = 0; i < found.count; i++) {
        if (found.items[i].parent == NONE)
            root = i;
        else
            paths[i] = add_path(self, paths[root + found.items[i].parent], &found.items[i]);
    }
    free(paths);
    free(found.items);
    return self->paths->list.count <= MAX_CONTEXTS ||
           FAIL(error, "cannot analyse %s: its ranks have more than %d call paths, which is spur's limit",
                replay->trace->path, MAX_CONTEXTS);
}

static void share_bits(uint64_t *bits) {
    VECTOR(uint64_t) all = {0};
    *MUST_ADD(&all) = *bits;
    TEAM_JOIN_VECTORS(&all);
    for (size_t i = 0; i < all.count; i++)
        *bits |= all.items[i];
    free(all.items);
}

static void choose_pieces(struct waiting *self) {
    struct linking *linking = self->linking;
    share_bits(&linking->spoilt_cuts);
    share_bits(&self->ordered_stretches);
    for (uint32_t cut = 0; cut <= linking->cut_count; cut++)
        if (cut == linking->cut_count || !(linking->spoilt_cuts >> cut & 1))
            self->piece_ends[self->piece_count++] = cut;
    partitions_init(&self->pieces, 2 * (size_t)self->piece_count);
    for (uint32_t cut = 0, piece = 0; cut <= linking->cut_count; piece += cut++ == self->piece_ends[piece]) {
        struct parts chains = partitions_take(&linking->chains, cut);
        for (const struct part *chain = chains.list.items; chain < chains.list.items + chains.list.count; chain++)
            partitions_add(&self->pieces, 2 * piece + 1, chain->key << PIECE_KEY_SHIFT, chain->slice);
        free(chains.list.items);
    }
}

/* Of the first stretch between cuts that a piece has. */
static uint32_t piece_start(const struct waiting *self, size_t piece) {
    return piece == 0 ? 0 : self->piece_ends[piece - 1] + 1;
}

static void free_history(struct history *history) {
    for (int which = 0; which < HISTORY_STREAM_COUNT; which++)
        stream_free(history->streams[which]);
    *history = (struct history){0};
}

static void deal_history(struct waiting *self, uint64_t track) {
    struct history *history = &self->histories[track];
    struct reader positions = {.slice = stream_finish(history->streams[POSITIONS])};
    struct reader observations = {.slice = stream_finish(history->streams[OBSERVATIONS])};
    for (size_t piece = 0; positions.slice.count > 0 && piece < self->piece_count; piece++) {
        uint32_t first = piece_start(self, piece);
        uint32_t last = self->piece_ends[piece] + 1;
        struct position from = *READ_AT(&positions, struct position, first);
        struct position to = *READ_AT(&positions, struct position, last);
        for (unsigned which = 0; which < OBSERVATIONS; which++)
            partitions_add(&self->pieces, 2 * piece + (which == ACTIONS), track << PIECE_KEY_SHIFT | which,
                           slice_share(stream_finish(history->streams[which]), from.rows[which],
                                       to.rows[which] - from.rows[which]));
        uint64_t first_seen = observations_before(&observations, from.ticks, 0);
        partitions_add(&self->pieces, 2 * piece, track << PIECE_KEY_SHIFT | OBSERVATIONS,
                       slice_share(observations.slice, first_seen,
                                   observations_before(&observations, to.ticks, first_seen) - first_seen));
        for (size_t task = 2 * piece; task < 2 * piece + 2; task++)
            partitions_add(&self->pieces, task, track << PIECE_KEY_SHIFT | POSITIONS,
                           slice_share(positions.slice, first, last + 1 - first));
    }
    reader_close(&positions);
    reader_close(&observations);
    struct slice segments = stream_finish(history->streams[SEGMENTS]);
    if (self->draws)
        partitions_add(&self->timelines, 0, track, slice_share(segments, 0, segments.count));
    free_history(history);
}

static bool deal_rank(void *shared, size_t rank, struct error *error) {
    (void)error;
    struct waiting *self = shared;
    struct share tracks = tracks_of_rank(self->replay, rank);
    for (size_t track = tracks.first; track < tracks.end; track++)
        deal_history(self, track);
    return true;
}

uint32_t counted_track(const struct waiting *self, size_t rank) {
    const struct replay *replay = self->replay;
    bool counts = replay->scope.ranks[rank] && (!self->only_mpi || replay->ranks[rank].job != NONE);
    return counts ? main_track_of(replay, rank) : NONE;
}

static void find_start(struct waiting *self) {
    const struct replay *replay = self->replay;
    bool has_mpi = false;
    for (uint32_t track = 0; track < replay->definitions->locations.count; track++)
        if (track_is_linked(&replay->tracks[track]))
            self->latest_start_ticks = later(self->latest_start_ticks, working_span(replay, track).from_ticks);
    for (size_t rank = 0; rank < replay->definitions->ranks.count; rank++)
        has_mpi |= counted_track(self, rank) != NONE && replay->ranks[rank].job != NONE;
    self->only_mpi = has_mpi;
    self->start_ticks = UINT64_MAX;
    for (size_t rank = 0; rank < replay->definitions->ranks.count; rank++) {
        uint32_t track = counted_track(self, rank);
        struct span working = track == NONE ? (struct span){0, 0} : working_span(replay, track);
        if (working.from_ticks < working.to_ticks)
            self->start_ticks = earlier(self->start_ticks, working.from_ticks);
    }
}

struct figure *figures_add(struct figures *figures, uint64_t key) {
    must_succeed(map_put(&figures->by_key, key, (uint32_t)figures->list.count));
    struct figure *figure = MUST_ADD(&figures->list);
    *figure = (struct figure){(uint32_t)(key >> 32), (uint8_t)(key >> 24), key & 0xFFFFFF, NONE, .ticks = 0};
    return figure;
}

static int compare_figures(const void *left, const void *right) {
    const struct figure *a = left;
    const struct figure *b = right;
    int order = COMPARE(pair_key(a->rank, a->kind << 24 | a->id), pair_key(b->rank, b->kind << 24 | b->id));
    return order ? order : COMPARE(a->track, b->track);
}

static struct piece open_piece(struct waiting *self, size_t number, const struct parts *parts) {
    const struct linking *linking = self->linking;
    size_t track_count = self->replay->definitions->locations.count;
    struct piece piece = {self, number > 0 ? &linking->cuts[self->piece_ends[number - 1]] : NULL,
                          number + 1 < self->piece_count ? &linking->cuts[self->piece_ends[number]] : NULL,
                          .place_of_track = must_allocate(track_count, sizeof(uint32_t))};
    memset(piece.place_of_track, 0xFF, track_count * sizeof(uint32_t));
    struct piece_track own = {0};
    const struct part *part = parts->list.items;
    for (; part < parts->list.items + parts->list.count && part->key >> PIECE_KEY_SHIFT < track_count; part++) {
        unsigned which = part->key % (1 << PIECE_KEY_SHIFT);
        if (which < POSITIONS) {
            own.slices[which] = part->slice;
            continue;
        }
        struct reader positions = {.slice = part->slice};
        own.track = (uint32_t)(part->key >> PIECE_KEY_SHIFT);
        own.from = *READ_AT(&positions, struct position, 0);
        own.to = *READ_AT(&positions, struct position, part->slice.count - 1);
        reader_close(&positions);
        piece.place_of_track[own.track] = (uint32_t)piece.tracks.count;
        *MUST_ADD(&piece.tracks) = own;
        own = (struct piece_track){0};
    }
    piece.chains = part;
    piece.chain_count = (size_t)(parts->list.items + parts->list.count - part);
    return piece;
}

static struct stream *take_figures(struct piece *piece) {
    struct figures *figures = &piece->figures;
    struct stream *rows = stream_new(&piece->waiting->replay->store, sizeof(struct figure));
    for (struct figure *figure = figures->list.items; figure < figures->list.items + figures->list.count; figure++) {
        if (figure_is_cost(figure->kind) && figure->kind != FIGURE_COST + LEVEL_RANKS) {
            figure->track = figure->rank;
            figure->rank = rank_of_track(piece->waiting->replay, figure->track);
        }
    }
    sort_items(figures->list.items, figures->list.count, sizeof(struct figure), compare_figures);
    stream_write(rows, figures->list.items, figures->list.count * sizeof(struct figure));
    map_free(&figures->by_key);
    free(figures->list.items);
    *figures = (struct figures){0};
    return stream_finish(rows).stream;
}

static void close_piece(struct piece *piece) {
    free(piece->tracks.items);
    free(piece->place_of_track);
}

static void walk_piece(struct waiting *self, size_t number, struct piece *piece, uint32_t track) {
    struct piece_work *work = &self->work[number];
    stream_free(work->critical_figures);
    stream_free(work->critical_code);
    stream_free(work->critical_spans);
    work->critical_spans = self->draws ? stream_new(&self->replay->store, sizeof(struct critical_span)) : NULL;
    self->results_by_task[2 * number].critical_track = walk_critical_path(piece, track, work->critical_spans);
    work->critical_figures = take_figures(piece);
    work->critical_code = take_code_figures(piece);
}

/* The critical path nearly always crosses a cut on the track that all others waited for. */
static void explain_piece(struct waiting *self, size_t number) {
    self->work[number].parts = partitions_take(&self->pieces, 2 * number);
    struct piece piece = open_piece(self, number, &self->work[number].parts);
    find_causes(&piece);
    charge_idle_time(&piece);
    partitions_add(&self->figures, 0, 3 * number, stream_finish(take_figures(&piece)));
    partitions_add(&self->code_figures, 0, 2 * number, stream_finish(take_code_figures(&piece)));
    walk_piece(self, number, &piece, piece.to ? piece.to->track : NONE);
    close_piece(&piece);
}

static void replay_piece(struct waiting *self, size_t number, struct clocks start) {
    struct parts parts = partitions_take(&self->pieces, 2 * number + 1);
    struct piece piece = open_piece(self, number, &parts);
    if (self->start_ticks != UINT64_MAX)
        self->results_by_task[2 * number + 1].clocks = replay_instantly(&piece, start);
    partitions_add(&self->figures, 0, 3 * number + 1, stream_finish(take_figures(&piece)));
    close_piece(&piece);
    parts_free(&parts);
}

/* All tracks leave a cut with the same clocks. Most pieces then take the same time whenever they start, and so need not
 * wait for those before them. */
static bool needs_its_start(const struct waiting *self, size_t number) {
    uint32_t first = piece_start(self, number);
    return first > 0 && (self->ordered_stretches >> first) << (63 - (self->piece_ends[number] - first)) != 0;
}

static bool piece_task(void *shared, size_t task, struct error *error) {
    (void)error;
    if (task % 2 == 0)
        explain_piece(shared, task / 2);
    else if (!needs_its_start(shared, task / 2))
        replay_piece(shared, task / 2, (struct clocks){0, 0});
    return true;
}

static bool is_own_task(const struct waiting *self, size_t task) {
    return task >= team_share(self->pieces.count).first && task < team_share(self->pieces.count).end;
}

/* Together. */
static struct piece_result share_result(struct waiting *self, size_t task) {
    struct piece_result result = self->results_by_task[task];
    team_fill(&result, sizeof result, (struct share){0, is_own_task(self, task)});
    return result;
}

static void replay_in_order(struct waiting *self) {
    struct clocks now = {0, 0};
    for (size_t number = 0; number < self->piece_count; number++) {
        if (needs_its_start(self, number) && is_own_task(self, 2 * number + 1))
            replay_piece(self, number, now);
        struct clocks own = share_result(self, 2 * number + 1).clocks;
        now = needs_its_start(self, number)
                  ? own
                  : (struct clocks){now.run_ticks + own.run_ticks, now.stage_ticks + own.stage_ticks};
    }
}

/* Walks a piece again where the path comes into it on a track that arrived at the same time as the last. */
static void walk_in_order(struct waiting *self) {
    for (size_t number = self->piece_count - 1; number-- > 0;) {
        uint32_t track = share_result(self, 2 * (number + 1)).critical_track;
        if (track == self->linking->cuts[self->piece_ends[number]].track || !is_own_task(self, 2 * number))
            continue;
        struct piece piece = open_piece(self, number, &self->work[number].parts);
        walk_piece(self, number, &piece, track);
        close_piece(&piece);
    }
}

static bool finish_piece(void *shared, size_t number, struct error *error) {
    (void)error;
    struct waiting *self = shared;
    struct piece_work *work = &self->work[number];
    partitions_add(&self->figures, 0, 3 * number + 2, stream_finish(work->critical_figures));
    partitions_add(&self->code_figures, 0, 2 * number + 1, stream_finish(work->critical_code));
    partitions_add(&self->critical_spans, 0, number, stream_finish(work->critical_spans));
    parts_free(&work->parts);
    *work = (struct piece_work){0};
    return true;
}

/* A task over a piece has a few blocks of each track at hand, unless all are in memory anyway. */
static unsigned piece_jobs(const struct replay *replay) {
    size_t each_bytes = 4 * replay->store.block_bytes * replay->definitions->locations.count;
    size_t affordable = later(replay->store.budget_bytes / 2 / each_bytes, 1);
    return replay->store.descriptor < 0 ? replay->jobs : (unsigned)earlier(replay->jobs, affordable);
}

static bool explain(struct waiting *self, struct error *error) {
    struct replay *replay = self->replay;
    replay_share_tracks(replay);
    choose_pieces(self);
    if (!team_run((struct work){self->results.count, self, deal_rank, NULL, "cutting the run"}, replay->jobs,
                  &replay->store, error))
        return false;
    partitions_exchange(&self->pieces, &replay->store);
    bool good = team_run((struct work){self->pieces.count, self, piece_task, NULL, "finding causes"},
                         piece_jobs(replay), &replay->store, error);
    if (good) {
        replay_in_order(self);
        walk_in_order(self);
    }
    workers_run(&(struct work){self->piece_count, self, finish_piece, NULL, "finding causes"}, replay->jobs, error);
    if (!good)
        return false;
    partitions_gather(&self->figures, &replay->store);
    partitions_gather(&self->code_figures, &replay->store);
    partitions_gather(&self->critical_spans, &replay->store);
    partitions_gather(&self->timelines, &replay->store);
    return true;
}

bool waiting_run(struct waiting *self, struct error *error) {
    struct replay *replay = self->replay;
    if (self->paths)
        find_start(self);
    if (replay->needs.scripts)
        scripts_init(&self->scripts, self->linking, self->paths, self->ranks);
    if ((self->paths && !number_paths(self, error)) ||
        !team_run((struct work){self->results.count, self, charge_rank, NULL, "finding waits"}, replay->jobs,
                  &replay->store, error) ||
        (self->paths && !replay->needs.scripts && !explain(self, error)))
        return false;
    if (replay->needs.scripts) {
        replay_share_tracks(replay);
        scripts_gather(&self->scripts);
    }
    partitions_gather(&self->results, &replay->store);
    return true;
}

void waiting_free(struct waiting *self) {
    map_free(&self->io_paths);
    scripts_free(&self->scripts);
    for (size_t track = 0; self->paths && track < self->replay->definitions->locations.count; track++)
        free_history(&self->histories[track]);
    free(self->histories);
    struct partitions *all[] = {&self->results,      &self->pieces,         &self->figures,
                                &self->code_figures, &self->critical_spans, &self->timelines};
    for (size_t i = 0; i < LENGTH(all); i++)
        partitions_free(all[i]);
}
