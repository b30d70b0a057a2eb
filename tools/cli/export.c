/* spur export */
#include "analyzer/output/export/export.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/output/text.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "tools/cli/export_archive.h"
#include "tools/cli/export_profile.h"
#include "tools/cli/result_file.h"

enum format { TO_OTF2, TO_FOLDED, TO_SPEEDSCOPE, TO_PERFETTO, TO_CALLGRIND };

static const struct command_option kind_option = {"to", 0, "otf2|folded|speedscope|perfetto|callgrind", "the format"};
static const struct command_option output_option = {"output", 'o', "PATH",
                                                    "a folder for otf2, and else a file, or - for stdout"};
static const struct command_option compress_option = {"compress", 'z', NULL,
                                                      "otf2: compress it, as `spur record` does"};

/* Here --to names the format. With a time it still ends the window, as in the other commands. */
static const struct command_option *divert(const struct command_option *option, const char *value) {
    return option == &kind_option && *value && strchr("0123456789.", *value) ? &until_option : option;
}

static bool options_suit(const struct invocation *invocation, enum format format, struct error *error) {
    static const struct {
        const struct command_option *option;
        unsigned formats;
        const char *names;
    } owners[] = {
        {&compress_option, 1 << TO_OTF2, "otf2"},
        {&each_rank_option, 1 << TO_SPEEDSCOPE, "speedscope; elsewhere choose one rank with --ranks"},
        {&metric_option, 1 << TO_FOLDED | 1 << TO_SPEEDSCOPE | 1 << TO_CALLGRIND, "folded, speedscope and callgrind"},
        {&combine_option, 1 << TO_FOLDED | 1 << TO_SPEEDSCOPE | 1 << TO_CALLGRIND, "folded, speedscope and callgrind"},
    };
    for (size_t i = 0; i < LENGTH(owners); i++)
        if (option_value(invocation, owners[i].option) && !(owners[i].formats >> format & 1))
            return FAIL(error, "--%s is only for %s", owners[i].option->name, owners[i].names);
    return true;
}

static bool write_archive(struct reading *reading, const char *folder, struct error *error) {
    bool plain = !option_value(reading->invocation, &compress_option);
    if (strcmp(folder, "-") == 0)
        return FAIL(error, "an OTF2 archive is a folder, and cannot go to stdout. Give -o its name");
    if (!export_archive(reading, folder, plain, error))
        return false;
    say("wrote %s/" ANCHOR_FILE " (%s). Open it %s", folder,
        format_number((double)tree_bytes(folder), STYLE_BYTES).text,
        plain ? "in Vampir or ViTE" : "with spur, or with `spur view`");
    return true;
}

static bool write_perfetto(struct reading *reading, const char *path, struct error *error) {
    struct excerpt *excerpt = excerpt_open(reading->trace, &reading->options, true, &reading->result, error);
    if (!excerpt)
        return false;
    struct result_file file;
    bool good = result_file_open(&file, path, error);
    if (good) {
        export_perfetto(file.out, &reading->result, excerpt);
        good = result_file_close(&file, error) && spool_is_sound(excerpt->arrows->spool, error);
    }
    if (good)
        note_what_is_left_out(excerpt);
    excerpt->trace.close(&excerpt->trace);
    if (good)
        result_file_announce(path, "Open it in Perfetto");
    return good;
}

static bool show(struct reading *reading, struct error *error) {
    const char *path = option_value(reading->invocation, &output_option);
    int format = TO_OTF2;
    option_choice(reading->invocation, &kind_option, &format, error);
    if (format != TO_OTF2 && !result_file_check(path, option_value(reading->invocation, &force_option), true, error))
        return false;
    switch ((enum format)format) {
    case TO_OTF2:
        return write_archive(reading, path, error);
    case TO_PERFETTO:
        return write_perfetto(reading, path, error);
    case TO_FOLDED:
        return export_profile(reading, PROFILE_FOLDED, path, error);
    case TO_SPEEDSCOPE:
        return export_profile(reading, PROFILE_SPEEDSCOPE, path, error);
    case TO_CALLGRIND:
        return export_profile(reading, PROFILE_CALLGRIND, path, error);
    }
    __builtin_unreachable();
}

static int run(const struct invocation *invocation) {
    const char *path = option_value(invocation, &output_option);
    struct error error;
    int format = -1;
    if (!option_choice(invocation, &kind_option, &format, &error))
        return report(&error);
    if (format < 0 || !path || !*path) {
        say("`spur export` needs --to and -o, as in `spur export run.spur --to otf2 -o plain`");
        return STATUS_FAILURE;
    }
    return options_suit(invocation, format, &error) ? read_trace(invocation, show) : report(&error);
}

const struct command export_command = {
    .name = "export",
    .purpose = "write a trace in a form that other tools open",
    .operand = "TRACE",
    .description = "Writes a trace, or a part of it, for another tool. TRACE stays as it is.\n\n"
                   "  otf2        an archive, PATH/traces.otf2, for Vampir, ViTE and otf2-print\n"
                   "  perfetto    a timeline with messages and counters, for Perfetto\n"
                   "  speedscope  flame graphs of every metric that the trace has\n"
                   "  folded      the stacks that flamegraph.pl reads. Times are in nanoseconds\n"
                   "  callgrind   costs and call counts, for KCachegrind and callgrind_annotate",
    .examples = "  spur export run.spur --to otf2 -o plain && vampir plain/traces.otf2\n"
                "  spur export run.spur --to otf2 --ranks 0-15 --from 10 --until 12 -o part\n"
                "  spur export run.spur --to perfetto --steps 100:110 -o steps.json\n"
                "  spur export run.spur --to folded --metric sync -o - | flamegraph.pl --countname ns > sync.svg",
    .options = {&kind_option, &output_option, &compress_option, &metric_option, &combine_option, &each_rank_option,
                &stage_option, RANK_OPTIONS, &from_option, &until_option, &steps_option, &snapshot_option,
                &force_option, &jobs_option, &memory_option},
    .divert = divert,
    .run = run,
};
