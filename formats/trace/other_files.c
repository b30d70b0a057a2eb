/* A file is known by its name, or else by its first bytes. */
#include "formats/trace/other_files.h"

#include <fnmatch.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"

#define UNPACK(command) "Unpack it with `" command "`, and give the folder"
#define NOT_READ "spur reads only OTF2 and its own journals. "

static const struct file_kind {
    const char *pattern, *magic; /* either may be NULL */
    size_t magic_offset;
    const char *what, *advice;
} file_kinds[] = {
    {"*.@(tar|tar.*|tgz|tbz2|txz)", "ustar", 257, "a tar file", UNPACK("tar -xf")},
    {"*.zip", "PK\3\4", 0, "a zip file", UNPACK("unzip")},
    {"*.@(evt|evt.zst|def|manifest|ring|frames|names)", NULL, 0, "one file of a trace", WHAT_TO_GIVE},
    {"*.otf", NULL, 0, "an OTF1 trace", NOT_READ "Record the run again, with spur or Score-P"},
    {"*.@(prv|prv.gz|pcf)", "#Paraver", 0, "a Paraver trace", NOT_READ "Open it in Paraver, or record the run again"},
    {"*.cubex", NULL, 0, "a Cube profile, which has no events",
     "Open it in Cube, or run Score-P with SCOREP_ENABLE_TRACING=true"},
    {"*.html", "<!doctype html", 0, "a web page", "Open it in a browser"},
    {"*.json", NULL, 0, "JSON", "`spur diff` takes a saved summary; all other commands need the trace"},
    {"*.@(gz|xz|bz2|zst)", "\x1f\x8b", 0, "a compressed file", "Unpack it, and give the folder that comes out"},
};

static const struct file_kind *find_by_content(const char *path) {
    char start[512] = "";
    uint64_t size = 0;
    struct error ignored;
    int descriptor = file_open(path, &size, &ignored);
    if (descriptor < 0)
        return NULL;
    read_at(descriptor, start, sizeof start, 0);
    close(descriptor);
    for (const struct file_kind *kind = file_kinds; kind < file_kinds + LENGTH(file_kinds); kind++)
        if (kind->magic && memcmp(start + kind->magic_offset, kind->magic, strlen(kind->magic)) == 0)
            return kind;
    return NULL;
}

bool describe_other_file(const char *path, struct error *error) {
    const struct file_kind *found = NULL;
    for (size_t i = 0; i < LENGTH(file_kinds) && !found; i++)
        found = fnmatch(file_kinds[i].pattern, path, FNM_EXTMATCH | FNM_CASEFOLD) == 0 ? &file_kinds[i] : NULL;
    found = found ? found : find_by_content(path);
    if (found)
        error_set(error, "%s is %s. %s", path, found->what, found->advice);
    return found != NULL;
}
