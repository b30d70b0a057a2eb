/* Finds the interpreter by its symbols, and follows a thread's frames. Another thread's are read by the kernel, since
 * they may be freed at any time, and count only if each leads to objects of the right types. */
#include "recorder/stacks/python.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "formats/base/names.h"
#include "recorder/stacks/peek.h"
#include "recorder/stacks/python_layouts.h"
#include "recorder/stacks/python_text.h"
#include "recorder/stacks/rules.h"

enum { MOST_OBJECT_BYTES = 320, MOST_CHARACTERS = 4096, MOST_TABLE_BYTES = 1 << 22, MOST_LINKS = 1 << 14 };

#define ONLY_NATIVE ", so its code shows only as the interpreter's native functions"

static struct interpreter {
    int minor; /* 0 while there is none that spur can read. It is set last */
    const char *doubt;
    struct dynamic object;
    struct code_range evaluation[2];
    struct python_layout at;
    bool has_no_lock;
    uintptr_t code_type, string_type;
    uintptr_t (*own_thread)(void), (*main_interpreter)(void), (*first_thread)(uintptr_t interpreter);
    int (*add_pending_call)(int (*task)(void *), void *data);
    int (*is_finalizing)(void);
} python;

static struct dynamic program;

/* A program has its own copy of a library's variable that it uses. */
static void *definition(const char *name) {
    const struct dynamic *object = dynamic_symbol(&program, name) ? &program : &python.object;
    const ElfW(Sym) *symbol = dynamic_symbol(object, name);
    return symbol ? dynamic_address(object, symbol->st_value) : NULL;
}

/* The two before 3.11 are told by functions that they brought. */
static int minor_version(void) {
    const unsigned long *version = definition("Py_Version");
    if (version)
        return *version >> 24 == 3 ? (int)(*version >> 16 & 0xFF) : 0;
    return definition("Py_NewRef") ? 10 : definition("PyFrame_GetCode") ? 9 : 0;
}

static bool find_layout(int minor) {
    enum { WITHOUT_LOCK_PLACE = 2 };
    size_t offsets[sizeof python.at / sizeof(size_t)];
    const uint64_t *described = minor >= FIRST_DESCRIBED_PYTHON ? definition("_PyRuntime") : NULL;
    if (minor < OLDEST_PYTHON || minor > NEWEST_PYTHON ||
        (minor >= FIRST_DESCRIBED_PYTHON ? !described || memcmp(described, "xdebugpy", sizeof *described) != 0
                                         : definition("_Py_ForgetReference") != NULL))
        return false;
    memcpy(offsets, &python_layouts[minor - OLDEST_PYTHON], sizeof offsets);
    for (size_t i = 0; described && i < LENGTH(offsets); i++)
        if (offsets[i] && (offsets[i] = described[offsets[i]]) > MOST_OBJECT_BYTES - sizeof(uint64_t))
            return false;
    memcpy(&python.at, offsets, sizeof offsets);
    python.has_no_lock = described && described[WITHOUT_LOCK_PLACE];
    return true;
}

void python_consider(const struct dynamic *object) {
    program = program.segments ? program : *object;
    if (python.object.segments ||
        !(dynamic_symbol(object, "PyEval_EvalCode") || dynamic_symbol(object, "pypy_main_startup")))
        return;
    python.object = *object;
    python.code_type = (uintptr_t)definition("PyCode_Type");
    python.string_type = (uintptr_t)definition("PyUnicode_Type");
    python.own_thread = definition("PyGILState_GetThisThreadState");
    python.main_interpreter = definition("PyInterpreterState_Main");
    python.first_thread = definition("PyInterpreterState_ThreadHead");
    python.add_pending_call = definition("Py_AddPendingCall");
    python.is_finalizing = definition(definition("Py_IsFinalizing") ? "Py_IsFinalizing" : "_Py_IsFinalizing");
    uintptr_t evaluation = (uintptr_t)definition("_PyEval_EvalFrameDefault");
    python.evaluation[0] = function_around(object, evaluation);
    python.evaluation[1] = cold_part_of(object, evaluation);
    int minor = minor_version();
    if (python.evaluation[0].begin && python.own_thread && python.main_interpreter && python.first_thread &&
        python.add_pending_call && python.is_finalizing && find_layout(minor))
        __atomic_store_n(&python.minor, minor, __ATOMIC_RELEASE);
    else
        python.doubt = "This Python is not one that spur knows, which are CPython 3.9 to 3.15" ONLY_NATIVE;
}

void python_forget(const struct dynamic *object) {
    if (python.object.segments == object->segments) {
        __atomic_store_n(&python.minor, 0, __ATOMIC_RELEASE);
        python.object = (struct dynamic){0};
        python.doubt = NULL;
    }
}

bool python_evaluates_at(uintptr_t address) {
    const struct code_range *parts = python.evaluation;
    return python.minor && ((address >= parts[0].begin && address < parts[0].end) ||
                            (address >= parts[1].begin && address < parts[1].end));
}

const char *python_doubt_at(uintptr_t address) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return python.doubt && dynamic_holds(&python.object, (const void *)address, 1) ? python.doubt : NULL;
}

/* An object's bytes: in place for the calling thread, for which `room` is NULL, and else in a copy. NULL on failure. */
static inline const uint8_t *look_at(uintptr_t address, size_t size, uint8_t *room) {
    if (!room || !address)
        return (const uint8_t *)address; /* NOLINT(performance-no-int-to-ptr) */
    if (peek(address, room, size))
        return room;
    if (errno != EFAULT)
        python.doubt =
            "The system forbids process_vm_readv, which spur needs for Python's frames in samples" ONLY_NATIVE;
    return NULL;
}

__attribute__((no_sanitize("address", "thread"))) static inline uintptr_t word(const uint8_t *object, size_t offset) {
    return *(const uintptr_t *)(object + offset);
}

__attribute__((no_sanitize("address", "thread"))) static inline int32_t half_word(const uint8_t *object,
                                                                                  size_t offset) {
    return *(const int32_t *)(object + offset);
}

static inline uintptr_t word_at(uintptr_t address, bool is_own) {
    uintptr_t room = 0;
    const uint8_t *bytes = look_at(address, sizeof room, is_own ? NULL : (uint8_t *)&room);
    return bytes ? word(bytes, 0) : 0;
}

static inline uintptr_t innermost_frame(uintptr_t state, bool is_own) {
    uintptr_t frame = state ? word_at(state + python.at.frame, is_own) : 0;
    return frame && (python.minor == 11 || python.minor == 12) ? word_at(frame + python.at.inner_frame, is_own) : frame;
}

/* An interpreter that ends frees the frames of its daemon threads, which may still be running native code. */
static inline uintptr_t own_innermost_frame(void) {
    if (!__atomic_load_n(&python.minor, __ATOMIC_ACQUIRE) ||
        (python.is_finalizing() && syscall(SYS_gettid) != getpid()))
        return 0;
    return innermost_frame(python.own_thread(), true);
}

/* All that says which line a frame is on. An address alone may have been another function's before. */
struct position {
    uintptr_t name, file, line_table;
    int32_t first_line;
    int32_t byte; /* negative before the first instruction */
};

enum frame_kind { FRAME_DAMAGED, FRAME_PLAIN, FRAME_ENTRY, FRAME_OF_INTERPRETER };

/* Moves on to the caller. The last kind runs no code of the program's, and stands outside an entry. */
__attribute__((always_inline)) static inline enum frame_kind
read_frame(uintptr_t *address, uint8_t (*rooms)[MOST_OBJECT_BYTES], struct position *position) {
    enum { OWNED_BY_INTERPRETER = 3, TAG_BITS = 3, FRAME_BYTES = 112, OWNER_MASK = 0xFF };
    const struct python_layout *at = &python.at;
    const uint8_t *frame = look_at(*address, python.minor < 11 ? FRAME_BYTES : at->owner + 1, rooms ? rooms[0] : NULL);
    if (!frame)
        return FRAME_DAMAGED;
    *address = word(frame, at->caller);
    unsigned owner =
        python.minor < 11 ? 1 : (unsigned)half_word(frame, at->owner / 4 * 4) >> at->owner % 4 * 8 & OWNER_MASK;
    if (python.minor >= 12 && owner >= OWNED_BY_INTERPRETER)
        return FRAME_OF_INTERPRETER;
    uintptr_t code_address = word(frame, at->code) & ~(uintptr_t)TAG_BITS;
    size_t code_bytes = at->bytecode ? at->bytecode : at->line_table + sizeof(uintptr_t);
    const uint8_t *code = look_at(code_address, code_bytes, rooms ? rooms[1] : NULL);
    if (!code || word(code, at->type) != python.code_type)
        return FRAME_DAMAGED;
    uintptr_t bytecode = code_address + at->bytecode;
    if (python.has_no_lock && at->thread_copies && half_word(frame, at->thread_copy) > 0)
        bytecode =
            word_at(word(code, at->thread_copies) + sizeof(uintptr_t) * (1 + (size_t)half_word(frame, at->thread_copy)),
                    !rooms);
    *position = (struct position){word(code, at->name), word(code, at->file), word(code, at->line_table),
                                  half_word(code, at->first_line),
                                  python.minor >= 11   ? (int32_t)(word(frame, at->instruction) - bytecode)
                                  : python.minor == 10 ? (int32_t)(2 * (uint32_t)half_word(frame, at->instruction))
                                                       : half_word(frame, at->instruction)};
    return python.minor <= 11 && owner ? FRAME_ENTRY : FRAME_PLAIN;
}

static inline uint64_t mix(uint64_t hash, uint64_t number) {
    hash = (hash ^ number) * 0x9E3779B97F4A7C15U;
    return hash ^ hash >> 32;
}

static inline uint64_t hash_of(uint64_t hash, const struct position *position) {
    return mix(mix(mix(mix(hash, position->name), position->file), position->line_table),
               pair_key((uint32_t)position->first_line, (uint32_t)position->byte));
}

uint64_t python_fingerprint(void) {
    uint64_t hash = 0;
    uintptr_t frame = own_innermost_frame();
    for (int count = 0; frame && count < MOST_LINKS; count++) {
        struct position position;
        enum frame_kind kind = read_frame(&frame, NULL, &position);
        if (kind == FRAME_DAMAGED)
            return 0;
        hash = kind == FRAME_OF_INTERPRETER ? hash : hash_of(hash + 1, &position);
    }
    return hash;
}

/* Of a string that the calling thread's frames hold. One that is not plain ASCII has other bytes there. */
static bool own_string_starts(uintptr_t address, const char *start) {
    const uint8_t *string = look_at(address, python.at.ascii_data, NULL);
    return string && word(string, python.at.type) == python.string_type &&
           word(string, python.at.string_length) >= strlen(start) &&
           memcmp(string + python.at.ascii_data, start, strlen(start)) == 0;
}

/* A module's native code is called from a frame of the importer's too, and keeps its path. */
uint64_t python_import_fingerprint(void) {
    uint64_t hash = 0;
    uintptr_t frame = own_innermost_frame();
    for (int count = 0; frame && count < MOST_LINKS; count++) {
        struct position position;
        enum frame_kind kind = read_frame(&frame, NULL, &position);
        if (kind == FRAME_OF_INTERPRETER)
            continue;
        bool is_importer = kind != FRAME_DAMAGED && own_string_starts(position.file, PYTHON_IMPORTER);
        if (kind == FRAME_DAMAGED || (!hash && (!is_importer || own_string_starts(position.name, "_call_with_frames"))))
            return 0;
        hash = is_importer ? 1 : hash_of(hash, &position);
    }
    return hash;
}

bool python_minds_threads(void) {
    return __atomic_load_n(&python.minor, __ATOMIC_ACQUIRE) >= 12 && python_fingerprint() != 0;
}

bool python_call_soon(int (*task)(void *unused)) {
    return python.add_pending_call(task, NULL) == 0;
}

/* The lines that have been met, by the hashes of their positions. */
static struct {
    struct names texts;
    struct map by_position, states_by_thread;
    VECTOR(struct python_line) lines;
    VECTOR(uintptr_t) states;
} known;

void python_abandon(void) {
    memset(&known, 0, sizeof known);
}

static const char *read_string(uintptr_t address, bool is_own) {
    enum { COMPACT = 8, ASCII = 16 };
    static uint8_t room[4 * MOST_CHARACTERS];
    static char text[4 * MOST_CHARACTERS + 1];
    const struct python_layout *at = &python.at;
    const uint8_t *string = look_at(address, at->ascii_data, is_own ? NULL : room);
    if (!string || word(string, at->type) != python.string_type)
        return NULL;
    unsigned state =
        (unsigned)half_word(string, at->string_state) >> (python.has_no_lock && python.minor >= 14 ? 8 : 2);
    size_t character_bytes = state & 7;
    size_t count =
        word(string, at->string_length) < MOST_CHARACTERS ? word(string, at->string_length) : MOST_CHARACTERS;
    size_t data = at->ascii_data + (state & ASCII ? 0 : python.minor >= 12 ? 16 : 24);
    const uint8_t *characters = (state & COMPACT) && character_bytes > 0 && character_bytes <= 4
                                    ? look_at(address + data, count * character_bytes, is_own ? NULL : room)
                                    : NULL;
    if (!characters)
        return NULL;
    python_to_utf8(characters, count, character_bytes, text);
    uint32_t number = names_add(&known.texts, 0, text);
    return number == NONE ? NULL : known.texts.list.items[number].bytes;
}

static bool read_line(const struct position *position, bool is_own, struct python_line *line) {
    size_t size = word_at(position->line_table + python.at.bytes_size, is_own);
    uint8_t *room = is_own || size > MOST_TABLE_BYTES ? NULL : malloc(size + 1);
    const uint8_t *table = is_own || room ? look_at(position->line_table + python.at.bytes_data, size, room) : NULL;
    uint32_t number = table && position->byte >= 0
                          ? python_line_at(python.minor, table, size, position->first_line, (size_t)position->byte)
                          : 0;
    free(room);
    *line = (struct python_line){read_string(position->name, is_own), read_string(position->file, is_own),
                                 number ? number : (uint32_t)position->first_line, false};
    return line->function && line->file;
}

static bool find_line(const struct position *position, bool is_own, struct python_line *line) {
    enum { MOST_LINES = 1 << 16 };
    uint32_t index = map_get(&known.by_position, hash_of(1, position));
    if (index < known.lines.count) {
        *line = known.lines.items[index];
        return true;
    }
    if (!read_line(position, is_own, line))
        return false;
    if (known.lines.count == MOST_LINES) {
        map_free(&known.by_position);
        known.lines.count = 0;
    }
    if (VECTOR_RESERVE(&known.lines, 1) &&
        map_put(&known.by_position, hash_of(1, position), (uint32_t)known.lines.count))
        known.lines.items[known.lines.count++] = *line;
    return true;
}

/* A thread that has ended leaves its id to another, so a state that is remembered counts only while it has frames. */
static uintptr_t frame_of_other(pthread_t thread) {
    uint32_t index = map_get(&known.states_by_thread, thread);
    uintptr_t state = index < known.states.count ? known.states.items[index] : 0;
    uintptr_t frame =
        state && word_at(state + python.at.thread_id, false) == thread ? innermost_frame(state, false) : 0;
    uintptr_t interpreter = frame ? 0 : python.main_interpreter();
    if (!interpreter)
        return frame;
    state = python.first_thread(interpreter);
    for (int count = 0; state && word_at(state + python.at.thread_id, false) != thread; count++)
        state = count < MOST_LINKS ? word_at(state + python.at.next_thread, false) : 0;
    if (index == NONE && VECTOR_RESERVE(&known.states, 1) &&
        map_put(&known.states_by_thread, thread, (uint32_t)known.states.count))
        index = (uint32_t)known.states.count++;
    if (index < known.states.count)
        known.states.items[index] = state;
    return innermost_frame(state, false);
}

size_t python_lines(pthread_t thread, struct python_line *lines, size_t most) {
    _Alignas(uintptr_t) uint8_t rooms[2][MOST_OBJECT_BYTES];
    bool is_own = pthread_equal(thread, pthread_self());
    uintptr_t frame = !python.minor ? 0 : is_own ? own_innermost_frame() : frame_of_other(thread);
    size_t count = 0;
    for (int links = 0; frame && count < most && links < MOST_LINKS; links++) {
        struct position position;
        enum frame_kind kind = read_frame(&frame, is_own ? NULL : rooms, &position);
        if (kind == FRAME_DAMAGED || (kind != FRAME_OF_INTERPRETER && !find_line(&position, is_own, &lines[count])))
            return 0;
        /* The interpreter has a frame of its own after each __init__, with code from no line. */
        count += kind != FRAME_OF_INTERPRETER && strcmp(lines[count].file, "__init__") != 0;
        if (kind != FRAME_PLAIN && count > 0)
            lines[count - 1].is_entry = true;
    }
    return count;
}
