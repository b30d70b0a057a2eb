/* Nodes by parent and place. */
#include "recorder/sampler/tree.h"

#include "formats/base/hash.h"
#include "recorder/sampler/sampler.h"

/* The mapping table of so many fits in a chunk of OTF2. The last tenth is kept for samples without their callers. */
enum { MOST_NODES = 1500000, MOST_NODES_WITH_CALLERS = MOST_NODES / 10 * 9 };

struct node {
    uint32_t parent, object;
    uint64_t offset;
};

static VECTOR(struct node) nodes;
static struct map by_hash;
static size_t defined_count;

/* Nodes whose hashes collide take the next free key. */
static uint32_t find(struct node wanted, size_t most_nodes) {
    uint64_t key = hash_number(pair_key(wanted.parent, wanted.object), wanted.offset);
    for (uint32_t index; (index = map_get(&by_hash, key)) < nodes.count; key++) {
        const struct node *node = &nodes.items[index];
        if (node->parent == wanted.parent && node->object == wanted.object && node->offset == wanted.offset)
            return index;
    }
    if (nodes.count >= most_nodes || !VECTOR_RESERVE(&nodes, 1) || !map_put(&by_hash, key, (uint32_t)nodes.count))
        return NONE;
    nodes.items[nodes.count] = wanted;
    return (uint32_t)nodes.count++;
}

static uint32_t find_place(uint32_t parent, struct code_place place, size_t most_nodes) {
    struct module *module = place.module;
    if (module && !module->object)
        module->object = sampler.host->sampling->object(module->path, module->identity.text);
    return find(module && module->object ? (struct node){parent, module->object, place.offset}
                                         : (struct node){parent, 0, UNKNOWN_CODE_OFFSET},
                most_nodes);
}

static uint32_t find_path(const struct call_path *path, size_t count, bool is_whole, size_t most_nodes) {
    uint32_t node = is_whole ? NONE : find((struct node){NONE, 0, CUT_STACK_OFFSET}, most_nodes);
    for (bool is_found = is_whole || node != NONE; is_found && count > 0; is_found = node != NONE)
        node = find_place(node, path->frames[--count], most_nodes);
    return node;
}

uint32_t tree_node_of(const struct call_path *path) {
    uint32_t node = find_path(path, path->count, path->is_whole, MOST_NODES_WITH_CALLERS);
    return node != NONE ? node : find_path(path, 1, false, MOST_NODES);
}

void tree_define(void) {
    for (; defined_count < nodes.count; defined_count++) {
        const struct node *node = &nodes.items[defined_count];
        sampler.host->sampling->define(&(struct entry){
            .kind = ENTRY_NODE, .node = {defined_count, (uint32_t)(node->parent + 1), node->object, node->offset}});
    }
}

void tree_restart(void) {
    map_free(&by_hash);
    nodes.count = defined_count = 0;
}
