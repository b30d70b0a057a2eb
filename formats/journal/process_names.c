/* Takes in a process's entries. */
#include <stdlib.h>
#include <string.h>

#include "formats/base/must.h"
#include "formats/base/shell.h"
#include "formats/base/ticks.h"
#include "formats/journal/process_parts.h"

static void set_text(char **target, const struct entry *entry) {
    free(*target);
    *target = must(strndup(entry->text, entry->text_bytes));
}

static void set_command(struct journal_process *process, const struct entry *entry) {
    set_text(&process->program, entry);
    free(process->command);
    process->command = must_copy("");
    for (size_t at = 0; at < entry->text_bytes;) {
        char *word = must(strndup(entry->text + at, entry->text_bytes - at));
        char *quoted = shell_word(word);
        must_append(&process->command, "%s%s", at ? " " : "", quoted);
        at += strlen(word) + 1;
        free(quoted);
        free(word);
    }
}

static bool add_region(struct journal_process *process, const struct entry *entry) {
    const struct region_numbers *numbers = &entry->region;
    while (process->regions.count < numbers->id && process->most_lost_entries > 0) {
        process->most_lost_entries--;
        *MUST_ADD(&process->regions) = (struct region){0};
    }
    if (numbers->id != process->regions.count || (numbers->object > process->objects.count && !process->lost_names))
        return false;
    if (numbers->object > 0 && numbers->object <= process->objects.count)
        *MUST_ADD(&process->functions) =
            (struct journal_function){(uint32_t)numbers->id, (uint32_t)numbers->object - 1, .offset = numbers->offset};
    struct region *region = MUST_ADD(&process->regions);
    *region = (struct region){.kind = numbers->kind < REGION_KIND_COUNT ? numbers->kind : REGION_EVENT,
                              .role = numbers->role < ROLE_COUNT ? numbers->role : ROLE_FUNCTION};
    set_text(&region->name, entry);
    process->team_count = later(process->team_count, region_is_of_threads(region->kind));
    return true;
}

static bool add_counter(struct journal_process *process, const struct entry *entry) {
    size_t name_bytes = strnlen(entry->text, entry->text_bytes);
    if (entry->counter.id != process->counters.count || entry->counter.id >= MAX_COUNTERS ||
        name_bytes == entry->text_bytes)
        return false;
    *MUST_ADD(&process->counters) =
        (struct counter){must(strndup(entry->text, name_bytes)),
                         must(strndup(entry->text + name_bytes + 1, entry->text_bytes - name_bytes - 1)),
                         .mode = entry->counter.mode == COUNTER_TOTAL ? COUNTER_TOTAL : COUNTER_LEVEL};
    return true;
}

static bool add_object(struct journal_process *process, const struct entry *entry) {
    size_t identity_bytes = strnlen(entry->text, entry->text_bytes);
    if (entry->object_id != process->objects.count + 1 || identity_bytes == entry->text_bytes)
        return false;
    *MUST_ADD(&process->objects) = (struct journal_object){
        must(strndup(entry->text, identity_bytes)),
        must(strndup(entry->text + identity_bytes + 1, entry->text_bytes - identity_bytes - 1))};
    return true;
}

static bool add_serial(struct journal_process *process, const struct entry *entry) {
    struct journal_thread *thread = journal_thread_at(process, entry->serial.index);
    if (!thread || (entry->kind == ENTRY_SAMPLES && entry->serial.index == 0))
        return false;
    thread->serial = entry->serial.serial;
    if (entry->kind == ENTRY_SAMPLES) {
        set_text(&thread->source.name, entry);
        thread->source.period = entry->serial.period;
        thread->source.counts_time = entry->serial.counts_time != 0;
    }
    return true;
}

static bool add_node(struct journal_process *process, const struct entry *entry) {
    const struct node_numbers *numbers = &entry->node;
    if (numbers->id != process->nodes.count || numbers->parent > numbers->id ||
        numbers->object > process->objects.count)
        return false;
    *MUST_ADD(&process->nodes) =
        (struct journal_node){.parent = (uint32_t)numbers->parent - 1,
                              .object = (uint32_t)numbers->object,
                              .offset = numbers->offset,
                              .function = entry->text_bytes > 0 ? must(strndup(entry->text, entry->text_bytes)) : NULL};
    return true;
}

static bool add_communicator(struct journal_process *process, const struct entry *entry) {
    const struct communicator_numbers *numbers = &entry->communicator;
    if (numbers->id != process->communicators.count || numbers->form > FORM_INTER_SECOND ||
        numbers->rank >= numbers->size || numbers->size > process->world.size ||
        numbers->remote_size > process->world.size || numbers->parent > numbers->id ||
        (numbers->is_copy && !numbers->parent))
        return false;
    struct journal_communicator *communicator = MUST_ADD(&process->communicators);
    *communicator = (struct journal_communicator){.numbers = *numbers};
    set_text(&communicator->name, entry);
    return true;
}

static bool add_group(struct journal_process *process, const struct entry *entry) {
    if (entry->group.id == process->groups.count && entry->group.first == 0)
        *MUST_ADD(&process->groups) = (struct group){0};
    struct group *group = entry->group.id < process->groups.count ? &process->groups.items[entry->group.id] : NULL;
    size_t count = entry->text_bytes / sizeof(uint32_t);
    if (!group || entry->group.first != group->size || group->size + count > process->world.size)
        return false;
    group->ranks = must(reallocarray(group->ranks, group->size + count + 1, sizeof *group->ranks));
    memcpy(group->ranks + group->size, entry->text, count * sizeof *group->ranks);
    for (; count > 0 && group->ranks[group->size] < process->world.size; count--)
        group->size++;
    return count == 0;
}

static bool add_resource(struct journal_process *process, const struct entry *entry) {
    const struct resource_numbers *numbers = &entry->resource;
    if (numbers->kind >= RESOURCE_KIND_COUNT)
        return true;
    bool is_plain_file = numbers->kind == RESOURCE_FILE && numbers->communicator == NONE;
    if (numbers->id != process->resources[numbers->kind].count ||
        (!is_plain_file && numbers->communicator >= process->communicators.count))
        return false;
    struct journal_resource *resource = MUST_ADD(&process->resources[numbers->kind]);
    *resource = (struct journal_resource){.numbers = *numbers};
    set_text(&resource->name, entry);
    return true;
}

/* A team may get its id a little before others that are defined earlier. */
static bool add_member(struct journal_process *process, const struct entry *entry) {
    enum { MOST_TEAMS_AHEAD = 4096 };
    if (entry->member.team == ALL_THREADS_TEAM || entry->member.team > process->members.count + MOST_TEAMS_AHEAD ||
        !journal_thread_at(process, entry->member.thread))
        return false;
    *MUST_ADD(&process->members) = entry->member;
    process->team_count = later(process->team_count, entry->member.team + 1);
    return true;
}

static bool add_text(struct names *texts, uint32_t kind, const struct entry *entry) {
    must_succeed(names_add_bytes(texts, kind, entry->text, strnlen(entry->text, entry->text_bytes)) != NONE);
    return true;
}

static bool apply_entry(struct journal_process *process, const struct entry *entry) {
    switch (entry->kind) {
    case ENTRY_COMMAND:
        set_command(process, entry);
        return true;
    case ENTRY_THREAD: {
        struct journal_thread *thread = journal_thread_at(process, entry->thread.index);
        if (!thread)
            return false;
        set_text(&thread->name, entry);
        thread->system_id = entry->thread.system_id;
        return true;
    }
    case ENTRY_REGION:
        return add_region(process, entry);
    case ENTRY_COUNTER:
        return add_counter(process, entry);
    case ENTRY_OBJECT:
        return add_object(process, entry);
    case ENTRY_SERIAL:
    case ENTRY_SAMPLES:
        return add_serial(process, entry);
    case ENTRY_NODE:
        return add_node(process, entry);
    case ENTRY_WORLD:
        if (entry->world.rank >= entry->world.size || entry->world.size > MAX_RANKS || process->world.size > 0)
            return false;
        process->world = entry->world;
        journal_forget_affinities(&process->placement);
        return true;
    case ENTRY_COMMUNICATOR:
        return add_communicator(process, entry);
    case ENTRY_COMMUNICATOR_NAME:
        if (entry->communicator.id >= process->communicators.count)
            return false;
        set_text(&process->communicators.items[entry->communicator.id].name, entry);
        return true;
    case ENTRY_GROUP:
        return add_group(process, entry);
    case ENTRY_RESOURCE:
        return add_resource(process, entry);
    case ENTRY_MEMBER:
        return add_member(process, entry);
    case ENTRY_CLOCK_OFFSET:
        *MUST_ADD(&process->clock_offsets) = entry->clock_offset;
        return true;
    case ENTRY_CORES:
    case ENTRY_SCHEDULE:
    case ENTRY_USAGE:
        return journal_add_placement(process, entry);
    case ENTRY_UNSEEN:
        return add_text(&process->remarks, REMARK_UNSEEN_CALLS, entry);
    case ENTRY_UNSEEN_IO:
        return add_text(&process->remarks, REMARK_UNSEEN_IO, entry);
    case ENTRY_NOTE:
        return add_text(&process->remarks, REMARK_CALL_PATHS, entry);
    case ENTRY_PATTERN:
        return add_text(&process->patterns, entry->has_matched != 0, entry);
    default:
        return true;
    }
}

static bool take_process(struct journal_process *process, const struct entry *entry) {
    const struct process_numbers *numbers = &entry->process;
    if (entry->kind != ENTRY_PROCESS || numbers->launcher_size > MAX_RANKS ||
        (numbers->launcher_size > 0 && numbers->launcher_rank >= numbers->launcher_size))
        return false;
    process->numbers = *numbers;
    set_text(&process->host, entry);
    process->program = must_copy("");
    *MUST_ADD(&process->regions) = (struct region){0};
    *MUST_ADD(&process->counters) = (struct counter){must_copy(FLOPS_NAME), must_copy("flop"), .mode = COUNTER_TOTAL};
    return true;
}

bool journal_take_entry(struct journal_process *process, const struct entry *entry) {
    return process->host ? apply_entry(process, entry) : take_process(process, entry);
}

void journal_free_names(struct journal_process *process) {
    for (size_t i = 0; i < process->regions.count; i++)
        free(process->regions.items[i].name);
    for (size_t i = 0; i < process->communicators.count; i++)
        free(process->communicators.items[i].name);
    for (size_t i = 0; i < process->groups.count; i++)
        free(process->groups.items[i].ranks);
    free(process->groups.items);
    for (int kind = 0; kind < RESOURCE_KIND_COUNT; kind++) {
        for (size_t i = 0; i < process->resources[kind].count; i++)
            free(process->resources[kind].items[i].name);
        free(process->resources[kind].items);
    }
    for (size_t i = 0; i < process->counters.count; i++) {
        free(process->counters.items[i].name);
        free(process->counters.items[i].unit);
    }
    for (size_t i = 0; i < process->objects.count; i++) {
        free(process->objects.items[i].identity);
        free(process->objects.items[i].path);
    }
    journal_free_placement(&process->placement);
    names_free(&process->remarks);
    names_free(&process->patterns);
    free(process->objects.items);
    for (size_t i = 0; i < process->functions.count; i++)
        free(process->functions.items[i].origin);
    free(process->functions.items);
    for (size_t i = 0; i < process->nodes.count; i++)
        free(process->nodes.items[i].function);
    free(process->nodes.items);
    free(process->counters.items);
    free(process->regions.items);
    free(process->communicators.items);
    free(process->members.items);
    free(process->clock_offsets.items);
    free(process->host);
    free(process->program);
    free(process->command);
}
