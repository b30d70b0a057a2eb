/* Which time a target means, and whose code that is. */
#include <math.h>
#include <stdlib.h>

#include "analyzer/prediction/lanes.h"
#include "formats/base/must.h"

enum { IS_INSIDE = 1, IS_ITSELF = 2 };

/* A rank is named if it has one part in so many of the most that any has. */
enum { NAMED_PARTS = 4 };

/* The constructs of OpenMP inside an event are that event's own code. */
static uint8_t *match_paths(const struct paths *paths, uint32_t event) {
    uint8_t *all = must_allocate(paths->list.count, sizeof *all);
    for (size_t i = 1; event && i < paths->list.count; i++) {
        const struct path *path = &paths->list.items[i];
        bool is_block = path->kind == REGION_OPENMP && !path->is_call;
        all[i] = path->key == event - 1 ? IS_INSIDE | IS_ITSELF : all[path->parent] & (is_block ? 0xFF : IS_INSIDE);
    }
    return all;
}

/* A function of a library is named for its own time too, though tables count that towards its caller. */
static uint8_t *match_frames(const struct code *code, const bool *functions) {
    uint8_t *all = must_allocate(code ? code->frames.count : 0, sizeof *all);
    for (uint32_t i = 0; functions && code && i < code->frames.count; i++) {
        const struct code_frame *frame = &code->frames.items[i];
        all[i] = functions[frame->function] ? IS_INSIDE | IS_ITSELF
                 : frame->caller == NONE
                     ? 0
                     : all[frame->caller] & (frame->user == i || frame->user == NONE ? IS_INSIDE : 0xFF);
    }
    return all;
}

struct matcher matcher_new(const struct scripts *scripts, const struct target *target) {
    return (struct matcher){target, scripts, match_paths(scripts->paths, target->event),
                            match_frames(scripts->replay->vocabulary->code, target->functions)};
}

void matcher_free(struct matcher *matcher) {
    free(matcher->paths);
    free(matcher->frames);
}

static unsigned match_site(const struct matcher *self, struct call_site site) {
    return self->paths[site.path] | (site.frame == NONE ? 0 : self->frames[site.frame]);
}

bool matches(const struct matcher *self, const struct work_class *work, uint32_t frame, bool is_sampled,
             bool has_samples) {
    const struct target *target = self->target;
    const struct files *files = self->scripts->replay->vocabulary->files;
    unsigned flags = target->flags | WORK_IS_SELECTED;
    if ((work->flags & flags) != flags || (target->lacks_samples && (is_sampled || !has_samples)) ||
        (target->file_group && (!work->file_key || files->group_of_file[work->file_key - 1] != target->file_group - 1)))
        return false;
    bool is_call = work->kind != ACTIVITY_COMPUTE;
    if (is_call && work->kind <= WORK_LOCK && (self->paths[work->site.path] & IS_ITSELF))
        return true;
    if (!(target->kinds & WORK_BIT(work->kind)))
        return false;
    if (!target->event && !target->functions)
        return true;
    unsigned found = match_site(self, (struct call_site){work->site.path, frame});
    return target->is_self ? (found & IS_ITSELF) && !is_call : (found | match_site(self, work->origin)) & IS_INSIDE;
}

/* Of one use in one frame, or in one path. */
struct part_of_use {
    uint32_t use, place;
    bool is_path;
    uint64_t ticks;
};

struct use_sums {
    uint64_t frame_ticks, path_ticks, track_ticks, track_count;
};

struct use_on_track {
    uint32_t use, rank;
    uint64_t ticks;
};

struct surveyor {
    const struct scripts *scripts;
    const struct code *code;
    struct uses uses;
    VECTOR(struct use_sums) sums;
    struct map by_key, parts_by_key[2];
    VECTOR(struct part_of_use) parts;
    VECTOR(struct use_on_track) on_tracks;
};

static void add_part(struct surveyor *self, struct part_of_use first, uint64_t ticks) {
    uint32_t index =
        MUST_FIND_OR_ADD(&self->parts_by_key[first.is_path], pair_key(first.use, first.place), &self->parts, first);
    self->parts.items[index].ticks += ticks;
}

/* Without samples, the program's own event says more than the calls around the time. */
static void add_use(struct surveyor *self, uint32_t rank, const struct work_class *work, struct portion portion) {
    uint64_t ticks = portion.ticks;
    bool is_sampled = portion.is_sampled;
    const struct path *path = &self->scripts->paths->list.items[work->site.path];
    if (ticks == 0)
        return;
    uint32_t frame = portion.frame == NONE ? NONE : code_user(self->code, portion.frame);
    bool is_event = frame == NONE || (!is_sampled && work->site.path != ROOT_PATH && !path->is_call);
    uint64_t key = is_event ? pair_key(2, work->site.path == ROOT_PATH ? NONE : path->key)
                            : pair_key(is_sampled, code_function(self->code, frame));
    uint32_t use =
        MUST_FIND_OR_ADD(&self->by_key, key, &self->uses.list, (struct use){NONE, .is_event = is_event, is_sampled});
    if (use >= self->sums.count)
        *MUST_ADD(&self->sums) = (struct use_sums){0};
    if (self->sums.items[use].track_ticks == 0)
        *MUST_ADD(&self->on_tracks) = (struct use_on_track){use, rank, 0};
    self->sums.items[use].track_ticks += ticks;
    self->uses.list.items[use].growth_ticks += portion.growth_ticks;
    self->uses.ticks += ticks;
    self->uses.sampled_ticks += is_sampled ? ticks : 0;
    add_part(self, (struct part_of_use){use, work->site.path, true, 0}, ticks);
    if (frame != NONE)
        add_part(self, (struct part_of_use){use, frame, false, 0}, ticks);
}

static void survey_track(struct surveyor *self, const struct matcher *matcher, uint32_t track) {
    const struct script *script = &self->scripts->of[track];
    uint32_t rank = rank_of_track(self->scripts->replay, track);
    bool has_samples = track_has_samples(self->scripts, track);
    size_t first = self->on_tracks.count;
    struct reader classes = {.slice = stream_finish(script->classes)};
    struct reader portions = {.slice = stream_finish(script->portions)};
    for (const struct portion *portion; (portion = READ_NEXT(&portions, struct portion));) {
        const struct work_class *work = READ_AT(&classes, struct work_class, portion->work_class);
        struct portion own = *portion;
        own.ticks = own.is_sampled ? own.ticks : (uint64_t)((double)own.ticks * (1 - work->cpu_share));
        if (matches(matcher, work, own.frame, own.is_sampled, has_samples))
            add_use(self, rank, work, own);
    }
    for (const struct work_class *work; (work = READ_NEXT(&classes, struct work_class));)
        if ((work->kind != ACTIVITY_COMPUTE || !self->code) &&
            matches(matcher, work, work->site.frame, false, has_samples))
            add_use(self, rank, work, (struct portion){work->ticks, .frame = work->site.frame});
    reader_close(&classes);
    reader_close(&portions);
    for (struct use_on_track *own = self->on_tracks.items + first; own < self->on_tracks.items + self->on_tracks.count;
         own++) {
        struct use *use = &self->uses.list.items[own->use];
        own->ticks = self->sums.items[own->use].track_ticks;
        self->sums.items[own->use].track_ticks = 0;
        self->sums.items[own->use].track_count++;
        use->ticks += own->ticks;
        use->most_track = own->ticks > use->most_ticks ? track : use->most_track;
        use->most_rank = rank_of_track(self->scripts->replay, use->most_track);
        use->most_ticks = later(use->most_ticks, own->ticks);
    }
}

static void add_rank(struct rank_list *list, uint32_t rank) {
    if (list->ranks.count == 0 || list->ranks.items[list->ranks.count - 1] != rank)
        *MUST_ADD(&list->ranks) = rank;
}

static void choose_places(struct surveyor *self) {
    for (const struct part_of_use *part = self->parts.items; part < self->parts.items + self->parts.count; part++) {
        struct use *use = &self->uses.list.items[part->use];
        uint64_t *most_ticks =
            part->is_path ? &self->sums.items[part->use].path_ticks : &self->sums.items[part->use].frame_ticks;
        if (part->ticks > *most_ticks)
            *(part->is_path ? &use->path : &use->frame) = part->place;
        *most_ticks = later(*most_ticks, part->ticks);
    }
    for (const struct use_on_track *own = self->on_tracks.items; own < self->on_tracks.items + self->on_tracks.count;
         own++) {
        struct use *use = &self->uses.list.items[own->use];
        uint64_t mean_ticks = use->ticks / later(self->sums.items[own->use].track_count,
                                                 self->scripts->ranks.end - self->scripts->ranks.first);
        if (own->ticks >= use->most_ticks / NAMED_PARTS)
            add_rank(&use->ranks, own->rank);
        if (own->ticks >= mean_ticks / 2 + use->most_ticks / 2)
            add_rank(&use->slowest, own->rank);
    }
}

static int compare_uses(const void *left, const void *right, void *shared) {
    const struct use *a = left;
    const struct use *b = right;
    const struct surveyor *self = shared;
    int order = a->most_ticks != b->most_ticks ? COMPARE(b->most_ticks, a->most_ticks) : COMPARE(b->ticks, a->ticks);
    order = order ? order : paths_compare(self->scripts->paths, a->path, b->path);
    return order || !self->code ? order : code_compare(self->code, a->frame, b->frame);
}

struct uses survey(const struct scripts *scripts, const struct target *target) {
    struct surveyor self = {scripts, .code = scripts->replay->vocabulary->code};
    struct matcher matcher = matcher_new(scripts, target);
    for (uint32_t track = 0; track < scripts->replay->definitions->locations.count; track++)
        survey_track(&self, &matcher, track);
    choose_places(&self);
    if (self.uses.list.count > 0)
        qsort_r(self.uses.list.items, self.uses.list.count, sizeof(struct use), compare_uses, &self);
    matcher_free(&matcher);
    map_free(&self.by_key);
    map_free(&self.parts_by_key[false]);
    map_free(&self.parts_by_key[true]);
    free(self.sums.items);
    free(self.parts.items);
    free(self.on_tracks.items);
    return self.uses;
}

void uses_free(struct uses *uses) {
    for (size_t i = 0; i < uses->list.count; i++) {
        free(uses->list.items[i].ranks.ranks.items);
        free(uses->list.items[i].slowest.ranks.items);
    }
    free(uses->list.items);
}

double sampling_margin_ticks(const struct scripts *scripts, uint64_t sampled_ticks) {
    const struct replay *replay = scripts->replay;
    double all_ticks = 0;
    double compute_ticks = 0;
    double count = 0;
    for (const struct track_facts *track = replay->tracks;
         track < replay->tracks + replay->definitions->locations.count; track++) {
        all_ticks += (double)track->times.sampled_ticks;
        compute_ticks += (double)track->times.sampled_compute_ticks;
        count += (double)track->times.sample_count;
    }
    double period_ticks = all_ticks / count;
    return sampled_ticks == 0 || count == 0
               ? 0
               : 1.96 * sqrt(period_ticks *
                             fmax((double)sampled_ticks * (1 - (double)sampled_ticks / compute_ticks), period_ticks));
}
