/* spur seal */
#include "formats/base/files.h"
#include "formats/journal/folder.h"
#include "tools/cli/command.h"
#include "tools/cli/progress_bar.h"
#include "tools/cli/sealing.h"

static int run(const struct invocation *invocation) {
    fail_at_file_size_limit();
    const char *folder = invocation->operands[0];
    struct seal_options options = {.plain = option_value(invocation, &plain_option)};
    struct error error;
    if (!option_jobs(invocation, &options.jobs, &error))
        return report(&error);
    if (!exists_in(folder, JOURNAL_FOLDER) && !exists_in(folder, ANCHOR_FILE)) {
        say("%s holds no journal. Give the folder that `spur record --no-seal`, or " OUTPUT_VARIABLE ", wrote", folder);
        return STATUS_FAILURE;
    }
    progress_bar_start(folder);
    return seal_and_announce(folder, &options) ? STATUS_SUCCESS : STATUS_FAILURE;
}

const struct command seal_command = {
    .name = "seal",
    .purpose = "turn a journal into an OTF2 archive",
    .operand = "DIR",
    .description =
        "Turns the journal in DIR into a compressed OTF2 archive, and then deletes the journal. `spur record`\n"
        "does this itself; use it after --no-seal, after SPUR_OUTPUT, or after a job was killed.\n"
        "It can be interrupted and run again. It refuses while the program is still running.",
    .examples = "  spur seal run.spur\n"
                "  spur seal --plain run.spur",
    .options = {&plain_option, &jobs_option},
    .run = run,
};
