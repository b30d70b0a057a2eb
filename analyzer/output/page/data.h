/* Writes the page's data, as script/types.js describes it. */
#pragma once

#include "analyzer/output/documents.h"
#include "analyzer/output/page/page.h"
#include "analyzer/output/writers.h"
#include "formats/base/names.h"

/* The page without its data. bundle.py writes both. */
extern const char page_before_data[], page_after_data[];

struct page_data {
    struct json json;
    const struct trace *trace;
    const struct result *result;
    const struct pictures *pictures;
    struct names names;
    VECTOR(uint8_t) packed;
    struct scan *profile; /* while the table of events is written */
};

/* A name is written as its number, which is what the views have in common. */
uint32_t data_name(struct page_data *self, const char *name, enum region_kind kind);

/* Harmless, and cut short if it is absurdly long. */
struct cell data_text(const char *text);

/* Long lists of whole numbers are packed, seven bits to a byte with the lowest first, and written in base64. */
void data_pack(struct page_data *self, uint128 number);
void data_pack_real(struct page_data *self, double number);

/* Both take what was packed. The caller frees the text. */
char *data_packed(struct page_data *self);
void data_write_packed(struct page_data *self, const char *key);

void write_table_data(struct page_data *self);
void write_picture_data(struct page_data *self);
