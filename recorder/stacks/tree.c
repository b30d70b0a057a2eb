/* Nodes by parent and place. */
#include "recorder/stacks/tree.h"

#include <string.h>

#include "formats/base/hash.h"
#include "formats/base/text.h"
#include "formats/base/ticks.h"
#include "formats/model/region.h"
#include "recorder/core/host.h"
#include "recorder/stacks/python.h"

/* The mapping table of so many fits in a chunk of OTF2. The last tenth is kept for samples without their callers. */
enum { MOST_NODES = 1500000, MOST_NODES_WITH_CALLERS = MOST_NODES / 10 * 9 };

struct node {
    uint32_t parent, object;
    uint64_t offset;
    const char *function; /* of Python's, whose object is its file and whose offset is its line. Else NULL */
};

static struct {
    VECTOR(struct node) nodes;
    struct map by_hash, objects_by_file;
    /* The last path, by depth. The next mostly begins like it, and the table has left the cache by then. */
    struct {
        struct node node;
        uint32_t number; /* plus 1 */
    } recent[64];
    size_t defined_count;
    const char *doubt; /* the last that was noted */
} tree;

/* The path so far, from the outermost frame in. */
struct descent {
    uint32_t node;
    size_t most_nodes;
    bool has_failed;
    size_t depth;
    bool ends_at_import;
};

/* Nodes whose hashes collide take the next free key. */
static void descend(struct descent *self, uint32_t object, uint64_t offset, const char *function) {
    struct node wanted = {self->node, object, offset, function};
    __auto_type recent = &tree.recent[self->depth++ % LENGTH(tree.recent)];
    if (recent->number && memcmp(&recent->node, &wanted, sizeof wanted) == 0) {
        self->node = recent->number - 1;
        return;
    }
    uint64_t key = hash_number(pair_key(self->node, object), offset ^ (uintptr_t)function << 16);
    uint32_t index;
    for (; (index = map_get(&tree.by_hash, key)) < tree.nodes.count; key++)
        if (memcmp(&tree.nodes.items[index], &wanted, sizeof wanted) == 0)
            break;
    if (index == NONE && !self->has_failed && tree.nodes.count < self->most_nodes && VECTOR_RESERVE(&tree.nodes, 1) &&
        map_put(&tree.by_hash, key, (uint32_t)tree.nodes.count)) {
        index = (uint32_t)tree.nodes.count++;
        tree.nodes.items[index] = wanted;
    }
    recent->node = wanted;
    recent->number = index + 1;
    self->has_failed |= index == NONE;
    self->node = index;
}

static void descend_to_place(struct descent *self, struct code_place place) {
    struct module *module = place.module;
    const char *doubt = python_doubt_at(place.address);
    if (doubt && doubt != tree.doubt)
        spur_internal_host()->sampling->note(tree.doubt = doubt);
    if (module && !module->object)
        module->object = spur_internal_host()->sampling->object(module->path, module->identity.text);
    if (module && module->object)
        descend(self, module->object, place.address - module->loaded.base, NULL);
    else
        descend(self, 0, UNKNOWN_CODE_OFFSET, NULL);
}

static void descend_to_line(struct descent *self, const struct python_line *line) {
    uint32_t object = map_get(&tree.objects_by_file, (uintptr_t)line->file);
    if (object == NONE)
        (void)map_put(&tree.objects_by_file, (uintptr_t)line->file,
                      object = spur_internal_host()->sampling->object(line->file, ""));
    descend(self, object, object ? line->number : UNKNOWN_CODE_OFFSET, object ? line->function : NULL);
}

/* Each native call of the interpreter runs Python's frames from one entry up to the next. If there are more entries
 * than such calls, the innermost call gets the rest; or the outermost, where the stack is cut. */
static void descend_with_python(struct descent *self, const struct call_path *path, size_t first, size_t calls,
                                pthread_t thread) {
    static struct python_line lines[MOST_FRAMES];
    size_t left = calls > 0 && thread ? python_lines(thread, lines, LENGTH(lines)) : 0;
    if (calls > 0 && left == 0)
        lines[left++] = (struct python_line){UNREAD_PYTHON_NAME, UNREAD_PYTHON_FILE, 0, true};
    size_t entries = 0;
    for (size_t i = 0; i < left; i++)
        entries += lines[i].is_entry;
    for (size_t i = path->count; i-- > first;) {
        if (left == 0 || !python_evaluates_at(path->frames[i].address)) {
            descend_to_place(self, path->frames[i]);
            continue;
        }
        calls--;
        do {
            entries -= lines[--left].is_entry;
            descend_to_line(self, &lines[left]);
            if (self->ends_at_import && starts_with(lines[left].file, PYTHON_IMPORTER))
                return;
        } while (left > 0 && (!lines[left - 1].is_entry || calls == 0 || (!path->is_whole && entries > calls)));
    }
}

uint32_t tree_node_of(const struct call_path *path, size_t first, pthread_t thread, bool ends_at_import,
                      struct path_room room, bool *has_python) {
    size_t calls = 0;
    for (size_t i = first; i < path->count; i++)
        calls += python_evaluates_at(path->frames[i].address);
    *has_python = calls > 0;
    size_t most_with_callers = earlier(tree.defined_count + room.with_callers, MOST_NODES_WITH_CALLERS);
    struct descent whole = {NONE, most_with_callers, false, 0, ends_at_import};
    if (!path->is_whole)
        descend(&whole, 0, CUT_STACK_OFFSET, NULL);
    descend_with_python(&whole, path, first, calls, thread);
    if (!whole.has_failed)
        return whole.node;
    if (most_with_callers < MOST_NODES_WITH_CALLERS)
        spur_internal_host()->sampling->note(
            "--max-size had no room for all call paths. Later samples on new paths lack their callers, and at last "
            "their function too. Raise --max-size");
    struct descent cut = {NONE, MOST_NODES, false, 0, false};
    descend(&cut, 0, CUT_STACK_OFFSET, NULL);
    struct descent place = cut;
    place.most_nodes = earlier(tree.defined_count + room.at_all, MOST_NODES);
    descend_to_place(&place, path->frames[first]);
    if (!place.has_failed)
        return place.node;
    descend(&cut, 0, UNKNOWN_CODE_OFFSET, NULL);
    return cut.has_failed ? NONE : cut.node;
}

void tree_define(void) {
    static struct entry entries[256];
    while (tree.defined_count < tree.nodes.count) {
        size_t count = 0;
        for (; count < LENGTH(entries) && tree.defined_count < tree.nodes.count; tree.defined_count++) {
            const struct node *node = &tree.nodes.items[tree.defined_count];
            entries[count++] =
                (struct entry){.kind = ENTRY_NODE,
                               .node = {tree.defined_count, (uint32_t)(node->parent + 1), node->object, node->offset},
                               .text = node->function,
                               .text_bytes = node->function ? strlen(node->function) : 0};
        }
        spur_internal_host()->sampling->define(entries, count);
    }
}

/* What it had is left where it lies, since the parent may have been changing it. */
void tree_restart(void) {
    memset(&tree, 0, sizeof tree);
}
