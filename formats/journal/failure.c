/* The note is a file in the journal. It holds the wait status, unless the disk was too full for that. */
#include "formats/journal/failure.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/io.h"
#include "formats/base/must.h"
#include "formats/journal/descriptors.h"
#include "formats/journal/folder.h"

#define FAILURE_FILE JOURNAL_FOLDER "/failed"

void failure_note(const char *trace_folder, int wait_status) {
    char *path = must_format("%s/" FAILURE_FILE, trace_folder);
    int descriptor = wait_status == 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor >= 0) {
        if (file_size_is_allowed(sizeof wait_status))
            write_at(descriptor, &wait_status, sizeof wait_status, 0);
        close(descriptor);
    }
    free(path);
}

void failure_find(const char *trace_folder, struct definitions *definitions) {
    char *path = must_format("%s/" FAILURE_FILE, trace_folder);
    uint64_t size = 0;
    struct error ignored;
    int descriptor = inner_file_open(path, &size, &ignored);
    free(path);
    if (descriptor < 0)
        return;
    int status = 0;
    char *text = !read_exactly(descriptor, &status, sizeof status, 0) ? must_copy("the recorded command failed")
                 : WIFSIGNALED(status) ? must_format("the recorded command died of signal %d", WTERMSIG(status))
                                       : must_format("the recorded command exited with status %d", WEXITSTATUS(status));
    definitions_add_remark(definitions, REMARK_FAILED_COMMAND, text, NONE);
    free(text);
    close(descriptor);
}
