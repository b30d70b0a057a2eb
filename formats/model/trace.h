/* An open trace, and the cursor through which its records are read. Nothing above this interface knows whether the
 * source is a journal, a compressed archive or another tool's OTF2. */
#pragma once

#include "formats/base/error.h"
#include "formats/model/definitions.h"
#include "formats/model/record.h"

/* The room that `read` needs. A batch of this size stays in the first-level cache. */
enum { CURSOR_BATCH = 384 };

/* The records of one location, in order. Whatever the bytes on disk are, a cursor promises that
 *  - times never decrease, and every index is valid in the trace's definitions;
 *  - it ends. Where data is damaged or cannot be read, it gives a GAP record (gaps.h) and goes on behind the damage,
 *    or else ends with a CUT record. Then `damage` says why.
 * Regions are entered and left as the program did it, so they may overlap, or be left unbalanced. */
struct cursor {
    /* Fills `records`, which has room for CURSOR_BATCH, and gives their number: 0 at the end. */
    size_t (*read)(struct cursor *cursor, struct record *records);
    void (*close)(struct cursor *cursor);
    struct error damage;
    bool is_waiting; /* `read` gave 0 in a trace that is followed, and may give more once that has grown */
};

enum trace_format { TRACE_JOURNAL, TRACE_COMPRESSED_OTF2, TRACE_PLAIN_OTF2 };

struct trace {
    char *path;
    enum trace_format format;
    struct definitions definitions;
    /* Any thread may open any location, any number of times: it gives the same records each time, even while the
     * program still runs. That is how a pass rewinds. Never NULL. */
    struct cursor *(*open_cursor)(const struct trace *trace, uint32_t location);
    /* NULL unless the contexts were renamed (formats/trace/late_names.h). It then has the stored numbers. */
    struct cursor *(*open_stored_cursor)(const struct trace *trace, uint32_t location);
    uint64_t (*size_bytes)(const struct trace *trace);
    void (*close)(struct trace *trace);
    /* These are NULL in a trace that cannot grow. Call them while no cursor is being read. While a trace is followed,
     * its cursors stop before all that may still change. `grow` takes in what the program has written since, and may
     * add regions. It gives false if more has changed; the trace is then only good for closing. */
    void (*follow)(struct trace *trace, bool follows);
    bool (*grow)(struct trace *trace);
    /* Where its records are stored, for messages. The caller frees it. NULL in a trace that is not on disk. */
    char *(*location_file)(const struct trace *trace, uint32_t location);
};

/* The time of the first record of one location, or of any. UINT64_MAX if there is none. */
uint64_t location_first_ticks(const struct trace *trace, uint32_t location);
uint64_t trace_first_ticks(const struct trace *trace);

/* Reads all records. Damage that an archive only tells of, since its source had it, does not count. */
bool trace_has_no_damage(const struct trace *trace, struct error *error);
