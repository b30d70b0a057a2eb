/* Puts the data between the two halves that bundle.py makes of the page's sources, with names and numbers in little
 * room. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/output/page/data.h"
#include "formats/base/must.h"
#include "formats/symbols/readable.h"

enum { MOST_TEXT_BYTES = 8192, MOST_BYTES_A_CHARACTER = sizeof "\\u003c" - 1 };

uint32_t data_name(struct page_data *self, const char *name, enum region_kind kind) {
    uint32_t number = names_add(&self->names, kind == REGION_STAGE || kind == REGION_FUNCTION ? kind : 0,
                                kind == REGION_FUNCTION ? readable_without_namespaces(name) : name);
    must_succeed(number != NONE);
    return number;
}

/* How many bytes of harmless text fit in `*room` bytes of JSON, which becomes what they take. */
static size_t fitting_bytes(const char *text, size_t *room) {
    size_t bytes = 0;
    size_t used = 0;
    while (text[bytes]) {
        uint32_t code = 0;
        size_t size = later(utf8_decode(text + bytes, &code), 1);
        size_t cost = code == '<' || code >= 0x2028 ? MOST_BYTES_A_CHARACTER : code == '"' || code == '\\' ? 2 : size;
        if (used + cost > *room)
            break;
        used += cost;
        bytes += size;
    }
    *room = used;
    return bytes;
}

static char *shortened(const char *harmless, size_t room) {
    size_t bytes = fitting_bytes(harmless, &room);
    return must_format("%.*s%s", (int)bytes, harmless, harmless[bytes] ? "..." : "");
}

struct cell data_text(const char *text) {
    char *harmless = text_harmless(text ? text : "");
    struct cell cell = own_text(shortened(harmless, MOST_TEXT_BYTES));
    free(harmless);
    return cell;
}

/* Only the longest names are cut, and only as far as all need to fit. */
static void write_names(struct page_data *self) {
    size_t count = self->names.list.count;
    char **harmless = must_allocate(count, sizeof *harmless);
    size_t *costs = must_allocate(count, sizeof *costs);
    for (size_t i = 0; i < count; i++) {
        harmless[i] = text_harmless(self->names.list.items[i].bytes);
        costs[i] = SIZE_MAX;
        fitting_bytes(harmless[i], &costs[i]);
    }
    size_t room = MOST_NAME_BYTES;
    for (size_t sum = SIZE_MAX; sum > MOST_NAME_BYTES;) {
        room = room * 7 / 8;
        sum = 0;
        for (size_t i = 0; i < count; i++)
            sum += earlier(costs[i], room);
    }
    json_open(&self->json, "names", '[');
    for (size_t i = 0; i < count; i++) {
        char *name = shortened(harmless[i], room);
        json_string(&self->json, NULL, name);
        free(name);
        free(harmless[i]);
    }
    json_close(&self->json, ']');
    free(harmless);
    free(costs);
}

void data_pack(struct page_data *self, uint128 number) {
    for (; number >= 0x80; number >>= 7)
        *MUST_ADD(&self->packed) = (uint8_t)(number | 0x80);
    *MUST_ADD(&self->packed) = (uint8_t)number;
}

void data_pack_real(struct page_data *self, double number) {
    data_pack(self, number > 0 ? (uint128)fmin(round(number), 1e38) : 0);
}

char *data_packed(struct page_data *self) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = must_allocate(self->packed.count / 3 + 2, 4);
    char *end = text;
    uint32_t bits = 0;
    unsigned bit_count = 0;
    for (size_t i = 0; i < self->packed.count; i++) {
        bits = bits << 8 | self->packed.items[i];
        for (bit_count += 8; bit_count >= 6; bit_count -= 6)
            *end++ = digits[bits >> (bit_count - 6) & 63];
    }
    if (bit_count > 0)
        *end = digits[bits << (6 - bit_count) & 63];
    self->packed.count = 0;
    return text;
}

void data_write_packed(struct page_data *self, const char *key) {
    char *text = data_packed(self);
    json_string(&self->json, key, text);
    free(text);
}

void render_page(FILE *out, const struct trace *trace, const struct result *result, const struct pictures *pictures) {
    struct page_data self = {{out, .in_html = true}, trace, result, .pictures = pictures};
    fputs(page_before_data, out);
    json_open(&self.json, NULL, '{');
    write_table_data(&self);
    write_picture_data(&self);
    write_names(&self);
    json_close(&self.json, '}');
    fprintf(out, "\n%s", page_after_data);
    names_free(&self.names);
    free(self.packed.items);
}
