/* An archive's name is that of the one folder of locations that has definitions and no anchor. */
#include "formats/otf2/renamed.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/files.h"
#include "formats/base/must.h"

static bool has_file(const char *folder, const char *name, const char *suffix) {
    char *file = must_format("%s%s", name, suffix);
    bool exists = exists_in(folder, file);
    free(file);
    return exists;
}

char *archive_find_name(const char *folder, const char *anchor_name) {
    char *own = must(strndup(anchor_name, strlen(anchor_name) - strlen(".otf2")));
    struct listing listing = {0};
    struct error ignored;
    /* These would make the folder of locations the archive's own, or its parent. */
    if (!*own || strcmp(own, ".") == 0 || strcmp(own, "..") == 0) {
        free(own);
        own = must_copy(anchor_name);
    }
    if (has_file(folder, own, ".def") || !folder_list(folder, &listing, &ignored))
        return own;
    const char *found = own;
    size_t count = 0;
    for (size_t i = 0; i < listing.names.count; i++) {
        const char *name = listing.names.items[i];
        if (has_file(folder, name, ".def") && !has_file(folder, name, ".otf2")) {
            found = name;
            count++;
        }
    }
    char *name = must_copy(count == 1 ? found : own);
    listing_free(&listing);
    free(own);
    return name;
}
