/* Fills the pictures that show ranks side by side, without ever holding each rank's figures for all rows. */
#pragma once

#include "analyzer/result/pictures.h"

struct painter {
    const struct result *result;
    struct pictures *pictures;
    struct map table_rows, heat_rows; /* by parent and key; by row of the table */
    size_t next_single;
};

/* The result has its finished rows and its explanation. Chooses what is shown, and fills all that is over all ranks. */
struct painter painter_begin(const struct result *result, struct pictures *pictures);

/* Then for each selected rank, in order. */
void painter_add_rank(struct painter *self, uint32_t place, const struct rank_rows *tree,
                      const struct rank_rows *table);

void painter_free(struct painter *self);
