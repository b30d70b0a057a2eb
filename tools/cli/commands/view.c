/* spur view. A child unpacks the trace and then becomes the viewer, so however that ends, this process cleans up. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/base/text.h"
#include "formats/journal/folder.h"
#include "formats/journal/variables.h"
#include "tools/cli/child.h"
#include "tools/cli/commands/export.h"

static const struct command_option viewer_option = {"viewer", 0, "PROGRAM",
                                                    "start this with the archive (default: vampir, or else vite)"};

struct viewing {
    struct reading *reading;
    const char *viewer;
    char *folder; /* NULL if the trace is opened where it is */
};

/* A bundler for JavaScript is called vite too. */
static bool is_no_bundler(const char *path) {
    char start[128];
    return !ends_with(path, "/vite") || read_start(path, start, sizeof start) <= 0 || strncmp(start, "#!", 2) != 0 ||
           !memmem(start, strcspn(start, "\n"), "node", strlen("node"));
}

static bool has_display(void) {
    return variable_text("DISPLAY") || variable_text("WAYLAND_DISPLAY") || variable_text("QT_QPA_PLATFORM");
}

static char *choose_viewer(const char *wanted, struct error *error) {
    char *path = find_program(wanted ? wanted : "vampir", is_no_bundler);
    path = path || wanted ? path : find_program("vite", is_no_bundler);
    if (!path && wanted) {
        error_set(error, "the viewer %s is not in PATH, or cannot be run", wanted);
    } else if (!path) {
        error_set(error, "neither vampir nor vite is in PATH. Install one (Debian's package of ViTE is vite), or name "
                         "another with --viewer. `spur report` needs only a browser");
    } else if (!wanted && !has_display()) {
        error_set(error,
                  "%s needs a display, and DISPLAY is not set. Log in with `ssh -X`, copy the trace to your own "
                  "machine, or use `spur report`",
                  path);
        free(path);
        return NULL;
    }
    return path;
}

static bool unpack(void *data) {
    struct viewing *self = data;
    struct error error;
    if (self->folder && !export_archive(self->reading, self->folder, true, &error)) {
        error_prefix(&error, "cannot unpack the trace into %s (TMPDIR chooses the place)", self->folder);
        report(&error);
        return false;
    }
    warn_of(&self->reading->result);
    say("starting %s", self->viewer);
    return true;
}

static bool opens_in_place(const struct reading *reading) {
    const struct trace *trace = reading->trace;
    if (trace->format != TRACE_PLAIN_OTF2 || selects_a_part(reading))
        return false;
    /* Viewers know neither a renamed anchor nor a compressed file among plain ones. */
    char *locations = must(strndup(trace->path, strlen(trace->path) - strlen(".otf2")));
    bool is_standard = path_exists(locations);
    free(locations);
    for (uint32_t i = 0; is_standard && i < trace->definitions.locations.count; i++) {
        char *file = trace->location_file(trace, i);
        is_standard = ends_with(file, ".evt");
        free(file);
    }
    return is_standard && condition_of(reading) == CONDITION_WHOLE && !needs_clock_repair(reading);
}

static bool run_viewer(struct viewing *self, struct error *error) {
    const struct trace *trace = self->reading->trace;
    if (!opens_in_place(self->reading) && !(self->folder = make_private_folder("spur-view", error)))
        return false;
    const char *place = self->folder ? self->folder : trace->path;
    char *anchor = must_format("%s%s%s", *place == '-' ? "./" : "", place, self->folder ? "/" ANCHOR_FILE : "");
    struct child child = {.prepare = unpack, .data = self};
    bool good = child_run((char *[]){(char *)self->viewer, anchor, NULL}, &child, error);
    struct error cause;
    if (self->folder && !tree_remove(self->folder, &cause))
        say("warning: %s", cause.message);
    free(anchor);
    free(self->folder);
    if (good && WIFSIGNALED(child.wait_status))
        return FAIL(error, "%s did not end normally: %s", self->viewer, strsignal(WTERMSIG(child.wait_status)));
    return good && (child.wait_status == 0 || FAIL(error, "%s failed or was not started (status %d)", self->viewer,
                                                   WEXITSTATUS(child.wait_status)));
}

static bool show(struct reading *reading, struct error *error) {
    char *viewer = choose_viewer(option_value(reading->invocation, &viewer_option), error);
    bool good = viewer && run_viewer(&(struct viewing){reading, viewer, NULL}, error);
    free(viewer);
    return good;
}

const struct command view_command = {
    .name = "view",
    .purpose = "open a trace in Vampir or ViTE",
    .operand = "TRACE",
    .description =
        "Unpacks a trace, or a part of it, into a folder in TMPDIR, and starts Vampir or ViTE on it. The folder\n"
        "is removed when the viewer ends.",
    .examples = "  spur view run.spur\n"
                "  spur view run.spur --ranks 0-15 --from 10 --to 12",
    .options = {&viewer_option, &stage_option, RANK_OPTIONS, WINDOW_OPTIONS, &no_clock_repair_option, &jobs_option,
                &memory_option},
    .run = read_trace,
    .show = show,
};
