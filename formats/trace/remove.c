/* Knows each file of a trace by its name. */
#include "formats/trace/remove.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/folder.h"
#include "formats/otf2/manifest.h"
#include "formats/trace/parts.h"

/* Removes the entries of `parent/name` that match, and then that folder if it is empty. */
static bool remove_matching(const char *parent, const char *name, const char *pattern, struct error *error) {
    char *folder = must_format("%s/%s", parent, name);
    struct listing listing = {0};
    /* Another seal may be removing the same files. */
    bool good = path_is_link(folder) ? tree_remove(folder, error)
                                     : folder_list(folder, &listing, error) || !path_exists(folder);
    for (size_t i = 0; good && i < listing.names.count; i++)
        if (fnmatch(pattern, listing.names.items[i], FNM_EXTMATCH) == 0)
            good = remove_in(folder, listing.names.items[i], error);
    rmdir(folder);
    listing_free(&listing);
    free(folder);
    return good;
}

bool remove_archive(const char *folder, struct error *error) {
    return remove_in(folder, ANCHOR_FILE, error) && remove_in(folder, ARCHIVE_NAME ".def", error) &&
           remove_in(folder, MANIFEST_FILE, error) && remove_matching(folder, ARCHIVE_NAME, ARCHIVE_ENTRIES, error);
}

bool remove_journal(const char *folder, struct error *error) {
    /* Without the claim it is not spur's to empty. A kill may have left just the folder. */
    if (!exists_in(folder, RUN_FILE)) {
        char *journal = must_format("%s/" JOURNAL_FOLDER, folder);
        rmdir(journal);
        free(journal);
        return true;
    }
    return remove_in(folder, SEALING_FOLDER, error) &&
           remove_matching(folder, JOURNAL_FOLDER, JOURNAL_ENTRIES, error) &&
           remove_matching(folder, JOURNAL_FOLDER, "run", error);
}
