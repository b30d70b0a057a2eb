/* The texts are words of the form KEY=VALUE, so that otf2-print shows them as they are meant. */
#include "formats/otf2/placement_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "formats/base/map.h"
#include "formats/base/must.h"

/* The binding comes last, since it may have blanks. */
char *placement_text(const struct process_placement *placement) {
    return must_format("start_ticks=%" PRIu64 " cpus=%s cores=%" PRIu32 " given_cores=%" PRIu32
                       " quota_millicpus=%" PRIu64 " peak_bytes=%" PRIu64 " ran_us=%" PRIu64 " launcher=%s binding=%s",
                       placement->start_ticks, placement->cpus, placement->core_count, placement->given_core_count,
                       placement->quota_millicpus, placement->peak_bytes, placement->ran_us, placement->launcher,
                       placement->binding);
}

char *schedule_text(const struct schedule *schedule) {
    char *text =
        must_format("id=%" PRIu32 " cpus=%s cores=%" PRIu32, schedule->system_id, schedule->cpus, schedule->core_count);
    if (schedule->thread != NONE)
        must_append(&text, " thread=%" PRIu32, schedule->thread);
    if (schedule->thread_count > 1)
        must_append(&text, " count=%" PRIu32, schedule->thread_count);
    must_append(&text, "%s%s%s us=", schedule->is_of_runtime ? " runtime=1" : "",
                schedule->was_rebound ? " rebound=1" : "", schedule->knows_queue ? "" : " no_queue=1");
    struct schedule_reading last = {0};
    for (size_t i = 0; i < schedule->readings.count; last = schedule->readings.items[i++]) {
        struct schedule_reading own = schedule->readings.items[i];
        must_append(&text, "%s%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64, i ? ";" : "", own.at_us - last.at_us,
                    own.time_us - last.time_us, own.ran_us - last.ran_us, own.queued_us - last.queued_us);
    }
    return text;
}

/* The rest of the text from the key's value on. Empty if it has no such key. */
static const char *value_of(const char *text, const char *key) {
    size_t length = strlen(key);
    for (; *text; text += strcspn(text, " "), text += *text == ' ')
        if (strncmp(text, key, length) == 0 && text[length] == '=')
            return text + length + 1;
    return text;
}

static uint64_t number_of(const char *text, const char *key) {
    return strtoull(value_of(text, key), NULL, 10);
}

static char *word_of(const char *text, const char *key) {
    return must(strndup(value_of(text, key), strcspn(value_of(text, key), " ")));
}

struct process_placement *placement_of_text(const char *text) {
    struct process_placement *placement = must_allocate(1, sizeof *placement);
    *placement = (struct process_placement){.start_ticks = number_of(text, "start_ticks"),
                                            .launcher = word_of(text, "launcher"),
                                            .binding = must_copy(value_of(text, "binding")),
                                            .cpus = word_of(text, "cpus"),
                                            .core_count = (uint32_t)number_of(text, "cores"),
                                            .given_core_count = (uint32_t)number_of(text, "given_cores"),
                                            .quota_millicpus = number_of(text, "quota_millicpus"),
                                            .peak_bytes = number_of(text, "peak_bytes"),
                                            .ran_us = number_of(text, "ran_us")};
    return placement;
}

static uint64_t take_number(const char **at) {
    char *end = NULL;
    uint64_t number = strtoull(*at, &end, 10);
    *at = end + (*end == ',' || *end == ';');
    return number;
}

void placement_add_schedule(struct process_placement *placement, const char *text, uint32_t location_count) {
    bool has_thread = *value_of(text, "thread") && number_of(text, "thread") < location_count;
    struct schedule schedule = {.thread = has_thread ? (uint32_t)number_of(text, "thread") : NONE,
                                .system_id = (uint32_t)number_of(text, "id"),
                                .thread_count = *value_of(text, "count") ? (uint32_t)number_of(text, "count") : 1,
                                .is_of_runtime = number_of(text, "runtime") != 0,
                                .knows_queue = number_of(text, "no_queue") == 0,
                                .was_rebound = number_of(text, "rebound") != 0,
                                .core_count = (uint32_t)number_of(text, "cores")};
    struct schedule_reading reading = {0};
    for (const char *at = value_of(text, "us"); *at >= '0' && *at <= '9';) {
        reading.at_us += take_number(&at);
        reading.time_us += take_number(&at);
        reading.ran_us += take_number(&at);
        reading.queued_us += take_number(&at);
        schedule_add(&schedule, reading);
    }
    if (schedule.readings.count < 2) {
        free(schedule.readings.items);
        return;
    }
    schedule.cpus = word_of(text, "cpus");
    *MUST_ADD(&placement->schedules) = schedule;
}
