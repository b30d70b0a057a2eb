/* Stands in front of the calls that copy a descriptor to a number, which must not be one that spur has just opened, or
 * is about to write to. */
#include <errno.h>
#include <unistd.h>

#include "recorder/loading/originals.h"
#include "recorder/sources/io/descriptors.h"
#include "recorder/sources/samples/streams.h"

struct redirection {
    __typeof__(dup2) *plain;
    __typeof__(dup3) *with_flags;
    bool has_flags;
    int from, to, flags;
    int result, cause;
};

static int call_original(const struct redirection *self) {
    return self->has_flags ? self->with_flags(self->from, self->to, self->flags) : self->plain(self->from, self->to);
}

static void redirect_in_visit(void *data) {
    struct redirection *self = data;
    struct openings *opening = programs_opening_begin(spur_internal_host()->openings);
    self->result = call_original(self);
    self->cause = errno;
    programs_opening_end(&opening);
}

static int redirect(struct redirection self) {
    streams_redirection_begins();
    if (self.to < LOWEST_ASIDE_DESCRIPTOR) {
        self.result = PROGRAMS_OPEN(call_original(&self));
    } else {
        spur_internal_host()->between_writes(redirect_in_visit, &self);
        errno = self.result < 0 ? self.cause : errno;
    }
    streams_redirection_ends();
    descriptor_forget(self.to);
    return self.result;
}

EXPORTED int dup2(int fd, int fd2) {
    return redirect((struct redirection){.plain = ORIGINAL(dup2), .from = fd, .to = fd2});
}

EXPORTED int dup3(int fd, int fd2, int flags) {
    return redirect(
        (struct redirection){.with_flags = ORIGINAL(dup3), .has_flags = true, .from = fd, .to = fd2, .flags = flags});
}

EXPORTED int dup(int fd) {
    int result = PROGRAMS_OPEN(ORIGINAL(dup)(fd));
    descriptor_forget(result);
    return result;
}
