/* spur export */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/render/text.h"
#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/otf2/reader.h"
#include "formats/trace/open.h"
#include "formats/trace/remove.h"
#include "formats/trace/seal.h"
#include "tools/cli/command.h"

static const struct command_option to_option = {"to", 0, "otf2",
                                                "the format: otf2 writes PATH/traces.otf2, uncompressed"};
static const struct command_option output_option = {"output", 'o', "PATH", "where to write it"};

static bool is_same_file(const char *left, const char *right) {
    struct stat a;
    struct stat b;
    return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool prepare_folder(const struct trace *trace, const char *folder, bool force, struct error *error) {
    char *anchor = must_format("%s/" ANCHOR_FILE, folder);
    bool is_source = is_same_file(trace->path, anchor) || is_same_file(trace->path, folder);
    free(anchor);
    if (is_source || exists_in(folder, RUN_FILE))
        return FAIL(error, "%s holds %s. Export to another folder", folder,
                    is_source ? "this very trace" : "a journal");
    if (!force && folder_has_strays(folder, error))
        return false;
    if (!force && (exists_in(folder, ANCHOR_FILE) || exists_in(folder, ARCHIVE_NAME ".def")))
        return FAIL(error, "%s already holds a trace. Choose another folder, or add --force to replace it", folder);
    return (make_folders(folder) || FAIL_SYSTEM(error, "cannot create the folder %s", folder)) &&
           remove_archive(folder, error);
}

static int run(const struct invocation *invocation) {
    const char *folder = option_value(invocation, &output_option);
    struct seal_options options = {.plain = true};
    struct error error;
    int format = -1;
    if (!option_choice(invocation, &to_option, &format, &error) || !option_jobs(invocation, &options.jobs, &error))
        return report(&error);
    if (format < 0 || !folder || !*folder) {
        say("`spur export` needs --to and -o, as in `spur export run.spur --to otf2 -o plain`");
        return STATUS_FAILURE;
    }
    struct trace *trace = trace_open(invocation->operands[0], &error);
    if (!trace)
        return report(&error);
    bool good = prepare_folder(trace, folder, option_value(invocation, &force_option), &error) &&
                (trace->format == TRACE_JOURNAL ? seal_copy((struct journal *)trace, folder, &options, &error)
                                                : otf2_copy_plain(trace, folder, &error));
    trace->close(trace);
    if (!good)
        return report(&error);
    say("wrote %s/" ANCHOR_FILE " (%s). Open it in Vampir or ViTE", folder,
        format_number((double)tree_bytes(folder), STYLE_BYTES).text);
    return STATUS_SUCCESS;
}

const struct command export_command = {
    .name = "export",
    .purpose = "write a trace in a form that other tools open",
    .operand = "TRACE",
    .description =
        "Writes a journal or an archive as plain OTF2, for Vampir, ViTE and otf2-print. TRACE stays as it is.",
    .examples = "  spur export run.spur --to otf2 -o plain && vampir plain/traces.otf2",
    .options = {&to_option, &output_option, &force_option, &jobs_option},
    .run = run,
};
