/* The flame graphs, the timeline, the heat map, the matrix and the steps. */
#include "analyzer/output/page/data.h"

static void write_flame(struct page_data *self, const char *key, const struct flame *flame) {
    struct json *json = &self->json;
    json_open(json, key, '{');
    json_open(json, "metrics", '[');
    for (size_t i = 0; i < flame->metric_count; i++)
        json_string(json, NULL, metrics[flame->first_metric + i].key);
    json_close(json, ']');
    json_whole(json, "hidden", flame->hidden_count);
    for (size_t i = 0; i < flame->frames.count; i++) {
        data_pack(self, i == 0 ? 0 : flame->frames.items[i].parent);
        data_pack(self, flame->frames.items[i].event);
        data_pack(self, flame->frames.items[i].has_hidden);
    }
    data_write_packed(self, "frames");
    for (size_t i = 0; i < flame->events.count; i++) {
        const struct flame_event *event = &flame->events.items[i];
        data_pack(self, data_name(self, event->name, event->kind));
        data_pack(self, event->kind);
        data_pack(self, event->path_count);
    }
    data_write_packed(self, "events");
    for (size_t i = 0; i < flame->values.count; i++)
        data_pack_real(self, flame->values.items[i]);
    data_write_packed(self, "values");
    json_close(json, '}');
}

static void write_flames(struct page_data *self) {
    const struct pictures *pictures = self->pictures;
    json_open(&self->json, "single_ranks", '[');
    for (size_t i = 0; i < pictures->single_places.count; i++)
        json_whole(&self->json, NULL, self->result->rank_numbers[pictures->single_places.items[i]]);
    json_close(&self->json, ']');
    json_open(&self->json, "flames", '[');
    write_flame(self, NULL, &pictures->flame);
    if (pictures->sampled.frames.count > 0)
        write_flame(self, NULL, &pictures->sampled);
    json_close(&self->json, ']');
    if (pictures->measured.frames.count > 0)
        write_flame(self, "measured", &pictures->measured);
}

/* The ranks at both ends of a band of the selected ones. */
static void write_band(struct page_data *self, uint32_t first_place, uint32_t count) {
    count = earlier(count, self->result->rank_count - first_place);
    json_whole(&self->json, "first", self->result->rank_numbers[first_place]);
    json_whole(&self->json, "last", self->result->rank_numbers[first_place + count - 1]);
}

/* In an exact timeline one part is the whole, and its number says which. */
static void write_lane(struct page_data *self, const struct lane *lane, bool is_exact) {
    json_open(&self->json, NULL, '{');
    write_band(self, lane->first_place, lane->rank_count);
    json_whole(&self->json, "thread", lane->thread);
    for (size_t i = 0; i < lane->runs.count; i++) {
        const struct run *run = &lane->runs.items[i];
        data_pack(self, run->length);
        data_pack(self, run->frame == NONE ? 0 : run->frame + 1);
        if (is_exact) {
            data_pack(self, run->comm_percent        ? 1
                            : run->sync_percent      ? 2
                            : run->io_percent        ? 3
                            : run->mpi_other_percent ? 4
                            : run->idle_percent      ? 5
                                                     : 0);
        } else {
            data_pack(self, run->comm_percent);
            data_pack(self, run->sync_percent);
            data_pack(self, run->io_percent);
            data_pack(self, run->mpi_other_percent);
            data_pack(self, run->idle_percent);
        }
    }
    data_write_packed(self, "runs");
    json_close(&self->json, '}');
}

/* Starts count from the start before. An arrow's length is doubled, and odd if it is negative. */
static void write_overlays(struct page_data *self, const struct timeline *timeline) {
    uint64_t now_ticks = timeline->span.from_ticks;
    for (size_t i = 0; i < timeline->arrows.count; i++) {
        const struct arrow *arrow = &timeline->arrows.items[i];
        uint128 length =
            later(arrow->sent_ticks, arrow->received_ticks) - earlier(arrow->sent_ticks, arrow->received_ticks);
        data_pack(self, arrow->sent_ticks - earlier(now_ticks, arrow->sent_ticks));
        data_pack(self, 2 * length + (arrow->received_ticks < arrow->sent_ticks));
        data_pack(self, arrow->from);
        data_pack(self, arrow->to);
        now_ticks = later(now_ticks, arrow->sent_ticks);
    }
    data_write_packed(self, "arrows");
    now_ticks = timeline->span.from_ticks;
    for (size_t i = 0; i < timeline->critical_spans.count; i++) {
        const struct critical_span *critical_span = &timeline->critical_spans.items[i];
        data_pack(self, critical_span->span.from_ticks - earlier(now_ticks, critical_span->span.from_ticks));
        data_pack(self, critical_span->span.to_ticks - critical_span->span.from_ticks);
        data_pack(self, critical_span->location);
        now_ticks = critical_span->span.to_ticks;
    }
    data_write_packed(self, "critical_path");
}

static void write_timeline(struct page_data *self) {
    const struct timeline *timeline = &self->pictures->timeline;
    struct json *json = &self->json;
    json_open(json, "timeline", '{');
    json_whole(json, "start_ticks",
               timeline->span.from_ticks - earlier(self->result->first_ticks, timeline->span.from_ticks));
    json_whole(json, "length_ticks", timeline->span.to_ticks - timeline->span.from_ticks);
    json_whole(json, "resolution_ticks", timeline->resolution_ticks);
    json_whole(json, "critical_resolution_ticks", timeline->critical_resolution_ticks);
    json_whole(json, "arrow_stride", timeline->arrow_stride);
    json_boolean(json, "is_exact", timeline->is_exact);
    json_boolean(json, "lacks_threads", timeline->lacks_threads);
    json_open(json, "lanes", '[');
    for (size_t i = 0; i < timeline->lanes.count; i++)
        write_lane(self, &timeline->lanes.items[i], timeline->is_exact);
    json_close(json, ']');
    write_overlays(self, timeline);
    json_close(json, '}');
}

static void write_heat(struct page_data *self) {
    const struct heat_map *heat = &self->pictures->heat;
    const struct row *table = self->result->threads.table.list.items;
    struct json *json = &self->json;
    json_open(json, "heat", '{');
    json_open(json, "rows", '[');
    for (size_t i = 0; i < heat->row_count; i++) {
        const struct row *row = &table[heat->rows[i]];
        const struct row *stage = row->depth == 2 ? &table[row->parent] : row;
        json_open(json, NULL, '{');
        json_whole(json, "name", data_name(self, row->name, row->kind));
        json_whole(json, "stage", data_name(self, stage->name, stage->kind));
        json_close(json, '}');
    }
    json_close(json, ']');
    json_open(json, "bands", '[');
    for (uint32_t band = 0; band < heat->band_count; band++) {
        json_open(json, NULL, '{');
        write_band(self, band * heat->band_ranks, heat->band_ranks);
        json_close(json, '}');
    }
    json_close(json, ']');
    for (size_t i = 0; i < HEAT_PART_COUNT * heat->row_count * heat->band_count; i++)
        data_pack(self, heat->ticks[i]);
    data_write_packed(self, "ticks");
    json_close(json, '}');
}

static void write_matrix(struct page_data *self) {
    const struct matrix *matrix = &self->pictures->matrix;
    json_open(&self->json, "matrix", '{');
    json_whole(&self->json, "band_ranks", matrix->band_ranks);
    json_whole(&self->json, "size", matrix->band_count);
    for (size_t i = 0; i < (size_t)matrix->band_count * matrix->band_count; i++) {
        data_pack(self, matrix->cells[i].bytes);
        data_pack(self, matrix->cells[i].messages);
    }
    data_write_packed(self, "cells");
    json_close(&self->json, '}');
}

/* An open step holds what came after the loop, and would dwarf the others. */
static void write_steps(struct page_data *self) {
    const struct steps *steps = &self->pictures->steps;
    size_t count = steps_closed_count(steps);
    size_t size = band_size(count, MOST_STEP_BARS);
    json_open(&self->json, "steps", '{');
    json_whole(&self->json, "first", steps->first_number);
    json_whole(&self->json, "count", count);
    json_whole(&self->json, "per_bar", size);
    json_open(&self->json, "names", '[');
    for (size_t i = 0; i < steps->names.count; i++)
        json_whole(&self->json, NULL, data_name(self, steps->names.items[i], REGION_EVENT));
    json_close(&self->json, ']');
    for (size_t first = 0; first < count; first += size)
        for (size_t series = 0; series < FIRST_EVENT_SERIES + steps->names.count; series++)
            data_pack_real(self, 1e9 * steps_mean_s(self->result, steps, series, first, earlier(size, count - first)));
    data_write_packed(self, "ns");
    json_close(&self->json, '}');
}

void write_picture_data(struct page_data *self) {
    write_flames(self);
    write_timeline(self);
    write_heat(self);
    write_matrix(self);
    write_steps(self);
}
