/* --report FILE: the account of cli/losses.h, as JSON. */
#ifndef CLI_LOSS_REPORT_H
#define CLI_LOSS_REPORT_H

#include "cli/command.h"

extern const struct option_spec report_option;

/* Runs the command, and writes the report if one is asked for, whatever has become of the rest. */
enum status run_and_report(const struct invocation *inv);

#endif
