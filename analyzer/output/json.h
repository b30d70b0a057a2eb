/* Writes JSON as it goes. A key is NULL inside an array. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "analyzer/result/measures.h"

struct json {
    FILE *out;
    bool has_item; /* the open object or array needs a comma before the next */
    bool in_html;  /* where < could end the script */
};

/* `bracket` is one of "{[" to open, and one of "}]" to close. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* Closes so many lists of children, each with the object that has it. */
void json_close_parents(struct json *json, uint32_t count);

/* Bytes that are not UTF-8 become the text \xNN. NULL is null. */
void json_string(struct json *json, const char *key, const char *text);

/* For text that another program will show: as text_harmless makes it. */
void json_harmless(struct json *json, const char *key, const char *text);

/* What is not finite is null. */
void json_number(struct json *json, const char *key, double value);
void json_whole(struct json *json, const char *key, uint64_t value);
void json_wholes(struct json *json, const char *key, const uint32_t *values, size_t count);
void json_boolean(struct json *json, const char *key, bool value);

void json_statistic(struct json *json, const char *key, const struct result *result, struct statistic statistic,
                    enum unit unit);

/* Opens a command's document, with the keys that all of them have. */
void json_begin_document(struct json *json, const char *schema, const struct result *result);
void json_end_document(struct json *json);

void json_matching(struct json *json, const struct result *result);
void json_patterns(struct json *json, const struct result *result);
