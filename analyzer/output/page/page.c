/* Puts the data between the two halves that bundle.py makes of the page's sources. */
#include <stdlib.h>

#include "analyzer/output/page/data.h"
#include "analyzer/output/page/halves.h"

void render_page(FILE *out, const struct trace *trace, const struct result *result, const struct pictures *pictures) {
    struct page_data self = {{out, .in_html = true}, result, .pictures = pictures};
    fputs(page_before_data, out);
    json_open(&self.json, NULL, '{');
    write_run_data(&self, trace);
    write_table_data(&self);
    write_picture_data(&self);
    data_write_names(&self);
    json_end_document(&self.json);
    fputs(page_after_data, out);
    names_free(&self.names);
    free(self.packed.items);
}
