/* Nothing is written into the archive's folder, which may be read-only. */
#include "formats/otf2/renamed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static bool link_file(const char *target, const char *link, struct error *error) {
    char *real = realpath(target, NULL);
    bool good = (real && symlink(real, link) == 0) || FAIL_SYSTEM(error, "cannot make the link %s to %s", link, target);
    free(real);
    return good;
}

bool archive_read_through_links(struct archive *archive, struct error *error) {
    char *folder = make_private_folder("spur-links", error);
    if (!folder)
        return false;
    char *anchor = must_format("%s/%s.otf2", folder, archive->name);
    char *link = must_format("%s/%s.def", folder, archive->name);
    char *definitions = must_format("%s/%s.def", archive->folder, archive->name);
    bool good = link_file(archive->trace.path, anchor, error) && link_file(definitions, link, error) &&
                archive_read_definitions(archive, anchor, error);
    if (!good)
        error_prefix(error, "cannot read %s, whose other files are named %s", archive->trace.path, archive->name);
    struct error ignored;
    tree_remove(folder, &ignored);
    void *all[] = {folder, anchor, link, definitions};
    for (size_t i = 0; i < LENGTH(all); i++)
        free(all[i]);
    return good;
}
