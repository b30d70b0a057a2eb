/* What the outputs of the commands share. Each command's file declares its tables, and lays them out as text. */
#pragma once

#include "analyzer/output/columns.h"
#include "analyzer/output/render.h"
#include "formats/base/names.h"

/* Each declares all that `--format json` writes, as a table of one row. */
void summary_document(struct scan *scan);
void tree_document(struct scan *scan);
void waits_document(struct scan *scan);
void explain_document(struct scan *scan);
void predict_document(struct scan *scan);
void steps_document(struct scan *scan);
void io_document(struct scan *scan);
void placement_document(struct scan *scan);
void samples_document(struct scan *scan);
void info_document(struct scan *scan);
void check_document(struct scan *scan);
void dump_document(struct scan *scan);

/* overview.c: the run as a whole. */

/* The columns that open all those documents. */
void run_columns(struct scan *scan, const char *schema);

/* How well the messages matched: bare, and as the group "messages". */
void matching_columns(struct scan *scan);
void matching_group(struct scan *scan);
void patterns_group(struct scan *scan);

/* A rule across the page, with `kind` and then a user's name in it. */
void write_title(FILE *out, const char *kind, const char *name);

/* The caller frees these: what was selected, as harmless text; and a sentence for a result that has helpers. */
char *selection_text(const struct result *result);
char *helpers_text(const struct result *result);

/* What ran, and whether the trace is complete. */
void write_run_lines(FILE *out, const struct result *result);

/* How the time splits, what the waits were, and how many messages matched. */
void write_share_lines(FILE *out, const struct result *result);

/* slices.c: the time that has only totals. None of them says anything of a trace without. */

void folded_group(struct scan *scan);
void write_folded_line(FILE *out, const struct result *result);
void write_slices(FILE *out, const struct result *result);

/* profile.c: the rows of `summary` and `tree`. */

/* The rows must be those of the result. */
struct result_table profile_table(const struct result *result, const struct rows *rows, bool is_tree);

/* As JSON or CSV. */
void write_profile_data(FILE *out, enum output_format format, const struct result *result, bool is_tree);

/* "s", or "thread-s" where a rank's figure is a sum over several threads. */
const char *profile_time_unit(const struct result *result, const struct profile *profile);

/* waits.c, endings.c and messages.c */

/* The names of a call path, from the root down. NONE is that of the entries that were cut. */
void path_column(struct scan *scan, uint32_t path);

/* "file", where the entry or the ending has any. */
void file_column(struct scan *scan, struct file_choice files);

/* The three have nothing to say of a complete trace. */
void ending_columns(struct scan *scan);

void message_columns(struct scan *scan);
void write_messages(FILE *out, const struct result *result);
void write_messages_csv(FILE *out, const struct result *result);
void write_endings_csv(FILE *out, const struct result *result);
void write_endings(FILE *out, const struct result *result, const struct shape *shape);

/* io.c: a file, a group with the number of its files, or a call site. The caller frees it. */
char *io_row_label(const struct result *result, const struct io_row *row, bool is_short);

/* placement.c */

/* "placement": the findings, the total and the hosts. */
void placement_column(struct scan *scan);

/* A paragraph for each, under that label. */
void write_placement_findings(FILE *out, const struct result *result, const char *label);

/* At most so many, and of more those that lost most time. The caller frees the items. */
struct result_table worst_placed_ranks(const struct result *result, size_t most, size_t *hidden_count);

/* info.c */

/* The distinct names of the ranks' hosts. */
struct names hosts_of(const struct definitions *definitions);

/* When the run began, in UTC. Empty if that is not known. */
struct number_text start_text(const struct definitions *definitions, bool is_iso);

#define BETWEEN_CALLS_NAME "(between calls)"

/* Its events, functions, call and file, as "a > b". The caller frees it. */
char *entry_text(const struct result *result, const struct entry_of_time *entry, bool has_all_callers);

/* A frame, or NONE, and whether its line means anything. */
struct code_place {
    uint32_t frame;
    bool has_line;
};

/* "stack" has the frame and its callers, and "code" only the frame. */
void stack_column(struct scan *scan, uint32_t frame);
void code_column(struct scan *scan, struct code_place place);

/* The functions, call sites and libraries of a summary. A table without rows has no text. */
void code_table_columns(struct scan *scan);
void write_code_table(FILE *out, const struct result *result, enum code_table_kind kind, bool wide);
void write_code_legend(FILE *out, const struct result *result);
