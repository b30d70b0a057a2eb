/* Takes in the entries on a process's placement, and hands them to the definitions. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/ticks.h"
#include "formats/journal/process_parts.h"
#include "formats/journal/unify.h"

/* The next of the texts that zero bytes part. */
static char *take_text(const struct entry *entry, size_t *at) {
    char *text = must(strndup(entry->text + *at, entry->text_bytes - *at));
    *at = earlier(*at + strlen(text) + 1, entry->text_bytes);
    return text;
}

static bool add_cores(struct journal_placement *self, const struct entry *entry) {
    size_t at = 0;
    if (self->cpus)
        return false;
    self->cores = entry->cores;
    self->cpus = take_text(entry, &at);
    self->launcher = take_text(entry, &at);
    self->binding = take_text(entry, &at);
    return true;
}

/* A thread that a reading of all left out had not run. */
static void add_rest(struct journal_schedule *own, struct schedule *schedule, uint64_t until_us) {
    struct schedule_reading last = schedule_end(schedule);
    if (until_us <= last.at_us || own->last.has_ended)
        return;
    last.time_us += own->last.summed_count ? 0 : until_us - last.at_us;
    last.at_us = until_us;
    schedule_add(schedule, last);
}

/* What a thread has run since its last reading counts for the affinity that it has now. */
static void add_affinity(struct journal_schedule *own, const struct entry *entry) {
    if (entry->text_bytes > 0) {
        own->affinity = names_add_bytes(&own->cpu_lists, (uint32_t)entry->schedule.core_count, entry->text,
                                        strnlen(entry->text, entry->text_bytes));
        must_succeed(own->affinity != NONE);
        if (own->affinity == own->ran_us.count)
            *MUST_ADD(&own->ran_us) = 0;
    }
    if (own->ran_us.count > 0)
        own->ran_us.items[own->affinity] += later(entry->schedule.ran_us, own->last.ran_us) - own->last.ran_us;
}

static bool add_schedule(struct journal_process *process, const struct entry *entry) {
    struct journal_placement *self = &process->placement;
    const struct schedule_numbers *numbers = &entry->schedule;
    uint32_t place = map_get(&self->places, numbers->number);
    if (place == NONE) {
        must_succeed(map_put(&self->places, numbers->number, place = (uint32_t)self->schedules.count));
        struct journal_schedule *added = MUST_ADD(&self->schedules);
        *added = (struct journal_schedule){
            .schedule = {.system_id = (uint32_t)numbers->system_id, .is_of_runtime = numbers->is_of_runtime != 0}};
        uint64_t begin_us =
            numbers->summed_count ? self->usage.at_us : numbers->at_us - earlier(numbers->time_us, numbers->at_us);
        schedule_add(&added->schedule, (struct schedule_reading){.at_us = begin_us});
    } else if (numbers->queued_us && self->schedules.items[place].last.queued_us) {
        add_rest(&self->schedules.items[place], &self->schedules.items[place].schedule, self->usage.at_us);
    }
    struct journal_schedule *own = &self->schedules.items[place];
    /* Readings without the time in the queue give way to a later one that has it. */
    if (numbers->queued_us && !own->last.queued_us)
        own->schedule.readings.count = later(own->known_count, 1);
    add_affinity(own, entry);
    schedule_add(&own->schedule, (struct schedule_reading){numbers->at_us, numbers->time_us, numbers->ran_us,
                                                           later(numbers->queued_us, 1) - 1});
    own->known_count = numbers->queued_us ? own->schedule.readings.count : own->known_count;
    own->last = *numbers;
    return true;
}

bool journal_add_placement(struct journal_process *process, const struct entry *entry) {
    struct usage_numbers *usage = &process->placement.usage;
    if (entry->kind != ENTRY_USAGE)
        return entry->kind == ENTRY_CORES ? add_cores(&process->placement, entry) : add_schedule(process, entry);
    *usage = (struct usage_numbers){entry->usage.at_us, entry->usage.ran_us,
                                    later(entry->usage.peak_bytes, usage->peak_bytes)};
    return true;
}

void journal_forget_affinities(struct journal_placement *self) {
    for (struct journal_schedule *own = self->schedules.items; own < self->schedules.items + self->schedules.count;
         own++)
        for (size_t i = 0; i < own->ran_us.count; i++)
            own->ran_us.items[i] = 0;
}

void journal_free_placement(struct journal_placement *self) {
    for (size_t i = 0; i < self->schedules.count; i++) {
        free(self->schedules.items[i].schedule.readings.items);
        free(self->schedules.items[i].ran_us.items);
        names_free(&self->schedules.items[i].cpu_lists);
    }
    free(self->schedules.items);
    map_free(&self->places);
    free(self->cpus);
    free(self->launcher);
    free(self->binding);
}

static struct schedule finish_schedule(const struct journal_process *process, struct journal_schedule *own) {
    enum { NOTABLE_DIVISOR = 10 };
    struct schedule schedule = {
        .thread = own->last.thread - 1 < process->places.count ? process->places.items[own->last.thread - 1] : NONE,
        .system_id = own->schedule.system_id,
        .thread_count = (uint32_t)later(own->last.summed_count, 1),
        .knows_queue = own->last.queued_us != 0};
    if (schedule.system_id == process->numbers.pid)
        schedule.thread = 0;
    schedule.is_of_runtime = own->schedule.is_of_runtime && schedule.thread == NONE;
    size_t most = own->affinity;
    uint64_t all_us = 0;
    for (size_t i = 0; i < own->ran_us.count; i++) {
        most = own->ran_us.items[i] > own->ran_us.items[most] ? i : most;
        all_us += own->ran_us.items[i];
    }
    schedule.cpus = must_copy(own->ran_us.count ? own->cpu_lists.list.items[most].bytes : "");
    schedule.core_count = own->ran_us.count ? own->cpu_lists.list.items[most].kind : 0;
    schedule.was_rebound = own->ran_us.count > 1 && own->ran_us.items[most] < all_us - all_us / NOTABLE_DIVISOR;
    schedule_add(&schedule, own->schedule.readings.items[0]);
    for (size_t i = 1; i < own->schedule.readings.count; i++)
        schedule_add(&schedule, own->schedule.readings.items[i]);
    add_rest(own, &schedule, process->placement.usage.at_us);
    schedule_thin_out(&schedule);
    return schedule;
}

void unify_placements(struct journal *journal) {
    struct definitions *definitions = &journal->trace.definitions;
    for (size_t rank = 0; rank < definitions->ranks.count; rank++) {
        const struct journal_rank *owner = &journal->ranks[rank];
        const struct journal_placement *own = owner->process ? &owner->process->placement : NULL;
        if (!own || !own->cpus)
            continue;
        process_placement_free(definitions->ranks.items[rank].placement);
        struct process_placement *placement = must_allocate(1, sizeof *placement);
        *placement = (struct process_placement){
            .start_ticks = clock_map_apply(&owner->translation.clock, owner->process->numbers.start_ticks),
            .launcher = must_copy(own->launcher),
            .binding = must_copy(own->binding),
            .cpus = must_copy(own->cpus),
            .core_count = (uint32_t)own->cores.core_count,
            .given_core_count = (uint32_t)own->cores.given_core_count,
            .quota_millicpus = own->cores.quota_millicpus,
            .peak_bytes = own->usage.peak_bytes,
            .ran_us = own->usage.ran_us};
        definitions->ranks.items[rank].placement = placement;
        for (size_t i = 0; i < own->schedules.count; i++) {
            struct schedule schedule = finish_schedule(owner->process, &own->schedules.items[i]);
            *MUST_ADD(&placement->schedules) = schedule;
        }
    }
}
