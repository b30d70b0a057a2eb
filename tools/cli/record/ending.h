/* How the processes of a launch finish their trace together. Each does its share, and the last joins those. Where there
 * are many, the others stay to put their own files in place and to remove their own journals (formats/trace/plan.h). */
#pragma once

#include "formats/base/byte_list.h"
#include "tools/cli/record/deadline.h"

/* Says that this one's program has ended. */
void launch_note_end(struct launch *launch);

enum turn { TURN_FAILED, TURN_EARLIER, TURN_LAST };

/* Says that this one is done, with its share, which may be empty. Exactly one is the last, once all are. */
enum turn launch_note_done(const struct launch *launch, const struct byte_list *share, struct error *error);

/* For the last: adds all shares, and gives the number of ranks that stay to help, or 0. */
uint32_t launch_take_over(const struct launch *launch, struct byte_list *shares);

/* For one that is not the last: whether its neighbours have not come to the folder, as when each task has its own. */
bool stays_alone(const struct launch *launch);

/* A launcher kills the job when one rank fails. So such a rank holds on and helps until the trace is finished, if the
 * others' programs end too. If they do not, this is true for one of the ranks that gave up, which should tell the
 * user. */
bool outwait_others(const struct launch *launch, bool seals);

/* For a rank that has succeeded. It stays and helps if there are many, or if its leaving would start the launcher's
 * exit timeout. It goes when the archive is whole, or when it seems that none is coming. */
void stay_for_sealing(const struct deadline *deadline);

/* Call these last. The first is for one that leaves the trace unsealed for good. */
void dismiss_others(const struct launch *launch);
void release_others(const struct launch *launch);
