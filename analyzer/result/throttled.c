/* Which functions were throttled, for a line that no cutting of rows hides. */
#include <stdlib.h>
#include <string.h>

#include "analyzer/result/result.h"
#include "formats/base/must.h"
#include "formats/base/names.h"

static int compare_throttled(const void *left, const void *right) {
    const struct throttled *a = left;
    const struct throttled *b = right;
    return a->calls != b->calls ? COMPARE(b->calls, a->calls) : strcmp(a->name, b->name);
}

void result_list_throttled(struct result *result) {
    const struct rows *tree = &result->threads.tree;
    struct names names = {0};
    for (size_t i = 0; i < tree->list.count; i++) {
        const struct row *row = &tree->list.items[i];
        uint64_t calls = (uint64_t)row_sum(row, QUANTITY_THROTTLED);
        if (calls == 0 || (result->selection.callers && row->depth > 1))
            continue;
        uint32_t number = names_add(&names, 0, row->name);
        must_succeed(number != NONE);
        if (number == result->throttled.count)
            *MUST_ADD(&result->throttled) = (struct throttled){must_copy(row->name), 0};
        result->throttled.items[number].calls += calls;
    }
    sort_items(result->throttled.items, result->throttled.count, sizeof(struct throttled), compare_throttled);
    names_free(&names);
}
