/* The report: one HTML file, with its data, its script and its style inside. */
#pragma once

#include <stdio.h>

#include "analyzer/result/pictures.h"
#include "formats/model/trace.h"

void render_page(FILE *out, const struct trace *trace, const struct result *result, const struct pictures *pictures);
