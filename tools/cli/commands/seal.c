/* spur seal, and the closing lines that `spur record` shares with it. */
#include "tools/cli/commands/seal.h"

#include <stdlib.h>

#include "analyzer/output/text.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/base/shell.h"
#include "formats/base/text.h"
#include "formats/journal/folder.h"
#include "formats/otf2/conventions.h"
#include "formats/trace/open.h"
#include "tools/cli/command.h"
#include "tools/cli/screen.h"
#include "tools/cli/workers.h"

/* The folder as a command takes it. */
static char *trace_word(const char *folder) {
    char *path = must_format("%s%s", *folder == '-' ? "./" : "", folder);
    char *word = shell_word(path);
    free(path);
    return word;
}

/* A profile has no detail to explain. */
static void announce(const char *folder, const char *what, uint64_t bytes, bool is_profile) {
    char *word = trace_word(folder);
    say("%s %s (%s). Next: spur %s %s", what, folder, format_number((double)bytes, STYLE_BYTES).text,
        is_profile ? "summary" : "explain", word);
    free(word);
}

void announce_trace(const char *folder, const char *what) {
    char *inside = must_format("%s/", folder); /* so that a link to a folder is followed */
    announce(folder, what, tree_bytes(inside), trace_is_profile(folder));
    free(inside);
}

void announce_failed_seal(const char *folder, const struct error *cause) {
    char *word = trace_word(folder);
    say("cannot seal %s: %s. Nothing is lost: `spur summary %s` reads the journal, and `spur seal %s` tries again",
        folder, cause->message, word, word);
    free(word);
}

void announce_abandoned_seal(const char *folder, const char *reason) {
    char *word = trace_word(folder);
    say("stopped sealing %s, since %s. Nothing is lost: `spur seal %s` finishes it", folder, reason, word);
    free(word);
}

bool seal_and_announce(const char *folder, const struct seal_options *options, const char *what) {
    struct error error;
    struct archive_facts archive = {0};
    switch (seal_folder(folder, options, &archive, &error)) {
    case SEAL_FAILED:
        announce_failed_seal(folder, &error);
        return false;
    case SEAL_DONE_WITH_DAMAGE:
        say("warning: the journal is damaged. The archive has what could be read, and %s/" DAMAGED_JOURNAL_FOLDER
            " is kept. To seal it again, remove " ANCHOR_FILE " and rename it to " JOURNAL_FOLDER,
            folder);
        /* fall through */
    case SEAL_DONE:
        announce(folder, what, archive.bytes, archive.is_profile);
        break;
    case SEAL_DONE_BEFORE:
        if (options->plain || options->level || options->keeps_journal)
            say("warning: the options change nothing, since the archive is there already. `spur export --to otf2` "
                "makes a plain copy");
        announce_trace(folder, "already sealed:");
        break;
    }
    char *kept = must_format("%s%s" KEPT_JOURNAL_FOLDER, folder, ends_with(folder, "/") ? "" : "/");
    if (options->keeps_journal && path_exists(kept))
        announce_trace(kept, "the whole run is also in");
    free(kept);
    return true;
}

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
    .uses_workers = true,
    .seals = true,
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
