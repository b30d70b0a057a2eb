/* The outputs of `spur samples`. */
#pragma once

#include <stdio.h>

#include "analyzer/result/samples.h"

void render_samples_text(FILE *out, const struct result *result, const struct samples *samples, bool wide);
void render_samples_json(FILE *out, const struct result *result, const struct samples *samples);
void render_samples_csv(FILE *out, const struct samples *samples);
