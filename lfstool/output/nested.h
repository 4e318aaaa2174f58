/* A command's JSON document as part of a larger one. */
#ifndef OUTPUT_NESTED_H
#define OUTPUT_NESTED_H

#include "output/report.h"

/* From now on, json_output_open adds to the record that is open in `outer`. NULL ends that. */
void nest_json_in(struct output *outer);

/* NULL unless there is such a record. */
struct output *nested_output_open(void);

#endif
