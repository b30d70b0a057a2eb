/* The words by which an exported profile says how it combines ranks. */
#include <inttypes.h>
#include <stdlib.h>

#include "analyzer/output/documents.h"
#include "analyzer/output/export/export.h"
#include "formats/base/must.h"

char *profile_ranks_text(const struct result *result, const struct profile_view *view) {
    uint32_t rank = result->rank_count == 1 ? result->rank_numbers[0] : view->rank;
    char *ranks = rank != NONE
                      ? must_format("rank %" PRIu32, rank)
                      : must_format("%s over %" PRIu32 " ranks", view->is_sum ? "sum" : "mean", result->rank_count);
    char *selected = selection_text(result);
    bool is_part = result_is_selection(result);
    char *text =
        must_format("%s%s%s%s", ranks, result->threads.location_count > result->rank_count ? ", threads added up" : "",
                    is_part ? "; selected: " : "", is_part ? selected : "");
    free(selected);
    free(ranks);
    return text;
}
