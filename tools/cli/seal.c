/* spur seal */
#include "formats/base/files.h"
#include "formats/journal/folder.h"
#include "formats/otf2/conventions.h"
#include "tools/cli/command.h"
#include "tools/cli/progress_bar.h"
#include "tools/cli/sealing.h"
#include "tools/cli/workers.h"

static const struct command_option level_option = {"level", 0, "N",
                                                   "zstd's level, from 1 (quick) to 19 (small; default: 3)"};

static int run(const struct invocation *invocation) {
    const char *folder = invocation->operands[0];
    struct seal_options options = {.plain = option_value(invocation, &plain_option),
                                   .keeps_journal = option_value(invocation, &keep_journal_option),
                                   .share_out = workers_count() > 1 ? workers_seal : NULL};
    struct error error;
    uint32_t level = 0;
    if (!option_jobs(invocation, &options.jobs, &error) ||
        !option_number(invocation, &level_option, 1, HIGHEST_LEVEL, &level, &error))
        return report(&error);
    if (level > 0 && options.plain) {
        say("--plain does not compress, so it has no --level. Leave out one of them");
        return STATUS_FAILURE;
    }
    options.level = (int)level;
    if (!exists_in(folder, JOURNAL_FOLDER) && !exists_in(folder, ANCHOR_FILE)) {
        say("%s holds no journal. Give the folder that `spur record --no-seal`, or " OUTPUT_VARIABLE ", wrote", folder);
        return STATUS_FAILURE;
    }
    progress_bar_start(folder);
    return seal_and_announce(folder, &options, "wrote") ? STATUS_SUCCESS : STATUS_FAILURE;
}

const struct command seal_command = {
    .name = "seal",
    .purpose = "turn a journal into an OTF2 archive",
    .operand = "DIR",
    .uses_team = true,
    .description =
        "Turns the journal in DIR into a compressed OTF2 archive, and then deletes the journal. `spur record`\n"
        "does this itself; use it after --no-seal, after SPUR_OUTPUT, or after a job was killed.\n"
        "It can be interrupted and run again. It refuses while the program is still running.",
    .examples = "  spur seal run.spur\n"
                "  spur seal --plain run.spur\n"
                "  mpirun -np 64 spur seal --level 9 run.spur",
    .options = {&plain_option, &level_option, &keep_journal_option, &jobs_option},
    .run = run,
};
