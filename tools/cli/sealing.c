/* The last words of recording and sealing. */
#include "tools/cli/sealing.h"

#include <stdlib.h>

#include "analyzer/output/text.h"
#include "formats/base/files.h"
#include "formats/base/must.h"
#include "formats/base/shell.h"
#include "formats/journal/folder.h"
#include "tools/cli/command.h"

/* The folder as a command takes it. */
static char *trace_word(const char *folder) {
    char *path = must_format("%s%s", *folder == '-' ? "./" : "", folder);
    char *word = shell_word(path);
    free(path);
    return word;
}

void announce_trace(const char *folder, const char *what) {
    char *inside = must_format("%s/", folder); /* so that a link to a folder is followed */
    char *word = trace_word(folder);
    say("%s %s (%s). Next: spur summary %s", what, folder, format_number((double)tree_bytes(inside), STYLE_BYTES).text,
        word);
    free(word);
    free(inside);
}

void announce_failed_seal(const char *folder, const struct error *cause) {
    char *word = trace_word(folder);
    say("cannot seal %s: %s. Nothing is lost: `spur summary %s` reads the journal, and `spur seal %s` tries again",
        folder, cause->message, word, word);
    free(word);
}

bool seal_and_announce(const char *folder, const struct seal_options *options, const char *what) {
    struct error error;
    switch (seal_folder(folder, options, &error)) {
    case SEAL_FAILED:
        announce_failed_seal(folder, &error);
        return false;
    case SEAL_DONE_WITH_DAMAGE:
        say("warning: the journal is damaged. The archive has what could be read, and %s/" DAMAGED_JOURNAL_FOLDER
            " is kept. To seal it again, remove " ANCHOR_FILE " and rename it to " JOURNAL_FOLDER,
            folder);
        /* fall through */
    case SEAL_DONE:
        announce_trace(folder, what);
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
