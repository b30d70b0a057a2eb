/* Folded stacks: a line for each call path, with its own part. The format has no quoting and no place for a unit. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/export/export.h"
#include "analyzer/output/text.h"

/* Readers trim blanks, skip lines that start with #, and take a number after a name's last blank for a second value. */
static bool would_be_misread(const char *name, const char *at) {
    if (*at == ' ')
        return at == name || at[1 + strspn(at + 1, "0123456789.")] == '\0';
    return *at == ';' || (*at == '#' && at == name);
}

static void write_name(FILE *out, const char *name) {
    char *harmless = text_harmless(name);
    /* PETSc pads some names. */
    for (size_t length = strlen(harmless); length > 0 && harmless[length - 1] == ' ';)
        harmless[--length] = '\0';
    fputs(*harmless ? "" : "\"\"", out);
    for (const char *at = harmless; *at; at++)
        if (would_be_misread(harmless, at))
            fprintf(out, "\\x%02x", *at);
        else
            fputc(*at, out);
    free(harmless);
}

void export_folded(FILE *out, const struct profile_view *view) {
    for (uint32_t i = 0; i < view->tree->count; i++) {
        double value = round(profile_self(view, i, view->metric));
        if (value == 0)
            continue;
        size_t length = 0;
        uint32_t *path = call_tree_path(view->tree, i, &length);
        for (size_t depth = 0; depth < length; depth++) {
            fputs(depth ? ";" : "", out);
            write_name(out, view->tree->nodes[path[depth]].name);
            fputs(view->tree->nodes[path[depth]].kind == REGION_FUNCTION ? ESTIMATE_MARK : "", out);
        }
        fprintf(out, "%s %.0f\n", i == 0 ? OUTSIDE_NAME : "", value);
        free(path);
    }
}
