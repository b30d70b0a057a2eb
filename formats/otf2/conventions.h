/* What the OTF2 reader and writer must agree on: OTF2's framing, and the names that spur adds. */
#pragma once

#define PACKED_SUFFIX ".zst"

/* Of zstd. Wherever a level is asked for, 0 stands for the usual one. */
enum { USUAL_LEVEL = 3, HIGHEST_LEVEL = 19 };

/* Bytes that frame the records of event and definition files. */
enum {
    OTF2_BYTE_END_OF_CHUNK = 0,
    OTF2_BYTE_END_OF_BUFFER = 1,
    OTF2_BYTE_END_OF_FILE = 2,
    OTF2_BYTE_CHUNK_HEADER = 3,
    OTF2_BYTE_LITTLE_ENDIAN = 0x42,
    OTF2_BYTE_BIG_ENDIAN = 0x23,
    OTF2_CHUNK_HEADER_BYTES = 18, /* its byte, the byte order, and the numbers of its first and last event */
};

/* X(name, text, type, description). Attributes that let spur read back exactly what it recorded, from a file that
 * other tools find well formed. In spur's archives their ids are their places here: add at the end only. */
#define MARKS(X)                                                                                                       \
    X(FILLER, "spur:filler", UINT8, "The program did not do this. It is here so that regions nest and are closed.")    \
    X(CUT, "spur:cut", UINT8,                                                                                          \
      "Records stop here, though the thread went on: 0 killed, 1 running, 2 stopped, 3 damaged, 4 size limit.")        \
    X(MISUSE, "spur:misuse", UINT8,                                                                                    \
      "0 bad handle, 1 pop without push, 2 bad flops, 3 bad value, 4 no pause, 5 PETSc event left open.")              \
    X(NEIGHBOURS, "spur:neighbours", UINT8, "The collective reaches only the neighbours in the topology.")             \
    X(POLLS, "spur:polls", UINT64, "This stands for so many calls that found nothing, and lasts their total time.")    \
    X(SQUARED, "spur:squared", UINT64, "The sum of those calls' squared times, in ticks.")                             \
    X(SHORTEST, "spur:shortest", UINT64, "The shortest of those calls, in ticks.")                                     \
    X(LONGEST, "spur:longest", UINT64, "The longest of those calls, in ticks.")                                        \
    X(NOTE, "spur:note", UINT8,                                                                                        \
      "0 a probe found this, 1 a neighbour, 2-7 a call never got this, 8-9 left open, 10-16 skipped in a pause.")      \
    X(COMMUNICATOR, "spur:communicator", COMM, "The note's communicator.")                                             \
    X(WINDOW, "spur:window", RMA_WIN, "The note's window.")                                                            \
    X(PEER, "spur:peer", UINT64, "The note's peer or root, as a rank in its communicator; or a thread's system id.")   \
    X(TAG, "spur:tag", UINT64, "The note's tag.")                                                                      \
    X(OPERATION, "spur:operation", UINT8, "The note's collective; or 0 a lock, 1 a signal, 2 a thread, 3 a barrier.")  \
    X(REQUEST, "spur:request", UINT64, "The note's request or object, or how many operations or ticks it stands for.") \
    X(SUBJECT, "spur:subject", REGION, "The value is a setting of this event or stage, in the current stage.")         \
    X(SYNCHRONOUS, "spur:synchronous", UINT8, "The send starts a persistent request in synchronous mode.")             \
    X(THROTTLED, "spur:throttled", UINT64, "This stands for so many calls whose time is in their caller's.")           \
    X(RECURSIVE, "spur:recursive", UINT8, "Those calls were made within one of the same function.")                    \
    X(GAP, "spur:gap", UINT8, "Records were lost to damage here. Later messages have no communicator.")                \
    X(SIGNAL, "spur:signal", UINT8, "The signal that killed the process.")                                             \
    X(CALLERS, "spur:callers", CALLING_CONTEXT, "Where the call was made, and the callers of that.")                   \
    X(FOLD, "spur:fold", UINT64, "This stands for so many instances, and lasts their total time.")                     \
    X(THREAD_NOTE, "spur:thread_note", UINT8,                                                                          \
      "0 it blocks on this, 1 signals it, 2 is woken by it, 3 a fold's waits.")                                        \
    X(FILE, "spur:file", IO_HANDLE, "The file that the call is about.")                                                \
    X(METADATA, "spur:metadata", UINT8,                                                                                \
      "It is 0 opened, 1 asked about, 2 positioned in, 3 deleted, 4 otherwise changed.")                               \
    X(TALLY, "spur:tally", UINT8, "What is summed, of a time for which the size limit left only totals.")              \
    X(FIRST, "spur:first", UINT64, "The tally's first value.")                                                         \
    X(SECOND, "spur:second", UINT64, "The tally's second value.")                                                      \
    X(THIRD, "spur:third", UINT64, "The tally's third value.")

enum mark {
#define X(name, text, type, description) MARK_##name,
    MARKS(X)
#undef X
        MARK_COUNT
};

/* Of a location that holds a thread's samples: that thread's location. Of a calling context: that it is inlined. */
#define SAMPLES_PROPERTY "spur:samples_of"
#define INLINED_PROPERTY "spur:inlined"

/* Of a calling context without a line: its offset in its program or library, and for the first of a function which
 * build that is. */
#define OFFSET_PROPERTY "spur:offset"
#define BUILD_PROPERTY "spur:build"

/* Of a main thread. ProgramBegin says the same, but only to whoever reads the events. */
#define PROGRAM_PROPERTY "spur:program"

/* Of a thread that notes may name. */
#define SYSTEM_ID_PROPERTY "spur:system_id"

/* Of a location that has only totals from the one time to the other. */
#define FOLDED_FROM_PROPERTY "spur:folded_from"
#define FOLDED_TO_PROPERTY "spur:folded_to"

/* Of the main thread of a forked child. */
#define FORKED_PROPERTY "spur:forked"
/* Of the main thread of a process that has only samples, beside others that have more. */
#define ONLY_SAMPLED_PROPERTY "spur:only_sampled"

/* Of a main thread: its process's placement, and after that a schedule for each of its threads (placement_text.h). */
#define PLACEMENT_PROPERTY "spur:placement"
#define SCHEDULE_PROPERTY "spur:schedule"

/* Of a main thread, once for each remark. That of the first rank has those of the whole run. */
#define REMARK_PROPERTIES                                                                                              \
    {                                                                                                                  \
        [REMARK_UNSEEN_CALLS] = "spur:unseen_calls", [REMARK_UNUSED_PATTERN] = "spur:unused_pattern",                  \
        [REMARK_FAILED_COMMAND] = "spur:failed_command", [REMARK_CALL_PATHS] = "spur:call_paths",                      \
        [REMARK_UNSEEN_IO] = "spur:unseen_io"                                                                          \
    }

#define WALL_CLOCK_PROPERTY "SPUR::WALL_CLOCK_ONLY"
#define RESOLUTION_PROPERTY "SPUR::RESOLUTION_PS"
#define RECORD_COST_PROPERTY "SPUR::RECORD_COST_PS"

/* Of an archive: the damage that its source had, besides what its records show. */
#define LOSS_PROPERTY "SPUR::LOSS"

/* The first two groups, which the model's groups follow. */
enum { GROUP_OF_LOCATIONS, GROUP_OF_SELF, FIRST_GROUP };

/* The only string that an event file names: its program. A mapping table says which that is. */
enum { PROGRAM_STRING_ID = 0 };

/* To OTF2 a team of threads is a communicator. In an event file, their ids start here. */
enum { FIRST_TEAM_ID = 1 << 30 };
