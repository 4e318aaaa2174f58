/* A command's report on standard output, as text or as one JSON document. */
#ifndef OUTPUT_REPORT_H
#define OUTPUT_REPORT_H

#include "cli/command.h"

#include <fsimg/report.h>
#include <stdio.h>

extern const struct option_spec json_option;

enum text_style {
	TEXT_LINES,  /* a value to a line */
	TEXT_PACKED, /* values side by side, for records of many short fields */
};

/* The first member of each kind of output. What is reported goes into the outermost record. */
struct output {
	struct fsimg_report report;
	void (*finish)(struct output *output);
};

/* JSON if the command line has --json, else text. */
struct output *output_open(const struct invocation *inv, enum text_style style);

/* Ends whatever is still open, so that even a failed command leaves a well-formed document. */
void output_close(struct output *output);

/* A report of one table, begun with its first row, so that a failure before it prints nothing. */
struct lazy_table {
	const struct invocation *inv;
	const char *name;
	struct output *output; /* starts as NULL */
};

const struct fsimg_report *lazy_table_rows(struct lazy_table *table);
void lazy_table_close(struct lazy_table *table, bool is_complete);

struct output *text_output_open(enum text_style style);

/*
 * The document starts with "schema": 1. Flags are a number, with their names under KEY_names.
 * Text that is not UTF-8 has U+FFFD for each stray byte, and its exact bytes under KEY_hex.
 */
struct output *json_output_open(void);
struct output *json_output_to(FILE *to);

#define MAX_REPORT_DEPTH 16

#endif
