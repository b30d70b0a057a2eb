/* A follower opens only its own ranks' journals. */
#include "tools/cli/shared_sealing.h"

#include <stdlib.h>
#include <string.h>

#include "analyzer/exchange/team.h"
#include "formats/base/files.h"
#include "formats/journal/folder.h"
#include "tools/cli/command.h"

struct shares {
    char *folder;
    struct seal_options options;
    VECTOR(uint32_t) ranks; /* the launcher's */
};

static void carry_shares(void *shared, struct wire *wire) {
    struct shares *self = shared;
    self->folder = wire_text(wire, self->folder);
    WIRE(wire, self->options.plain);
    WIRE(wire, self->options.jobs);
    WIRE(wire, self->options.level);
    WIRE_VECTOR(wire, self->ranks);
}

static bool seal_task(void *shared, size_t task, struct error *error) {
    const struct shares *self = shared;
    uint32_t rank = self->ranks.items[team_share(team_place(), self->ranks.count).first + task];
    return seal_share(self->folder, rank, &self->options, error);
}

static bool seal_shares(struct shares *self, struct error *error) {
    team_broadcast(carry_shares, self);
    struct share own = team_share(team_place(), self->ranks.count);
    bool good =
        (exists_in(self->folder, RUN_FILE) ||
         FAIL(error, "worker %u does not see its journal. It must be on a file system that all workers share",
              team_place())) &&
        workers_run(&(struct work){own.end - own.first, self, seal_task, NULL, "writing"}, self->options.jobs, error);
    free(self->ranks.items);
    return team_agree(good, error);
}

bool share_sealing(const struct journal *journal, const struct seal_options *options, struct error *error) {
    struct shares self = {journal->trace.path, .options = *options};
    struct listing folders;
    if (!journal_list_ranks(self.folder, &folders, error))
        return false;
    for (size_t i = 0; i < folders.names.count; i++)
        *MUST_ADD(&self.ranks) = (uint32_t)strtoul(basename(folders.names.items[i]), NULL, 10);
    listing_free(&folders);
    team_order(ORDER_SEAL);
    return seal_shares(&self, error);
}

void help_seal(void) {
    struct shares self = {0};
    struct error error;
    seal_shares(&self, &error);
    free(self.folder);
}
