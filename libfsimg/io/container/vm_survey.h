/*
 * What we must know of a virtual machine's disk before qemu gets it. qemu would open the files that
 * it names, and would read as zeros whatever lies past the end of a file that is cut short.
 */
#ifndef IO_CONTAINER_VM_SURVEY_H
#define IO_CONTAINER_VM_SURVEY_H

#include "io/container/container.h"
#include "io/container/gaps.h"

/* A stretch of the disk that lies in the file as it is. */
struct plain_run {
	uint64_t offset, length, file_offset;
};

struct vm_survey {
	const char *keeper_of_past; /* what it has that a write leaves old data in, or NULL */
	const char
	    *link; /* "a backing file", or the like, if it leads to another file; else NULL */
	bool is_streamed;              /* a VMDK that can only be written once */
	gap_list gaps;                 /* what would lie past the end of the file */
	VECTOR(struct plain_run) runs; /* some of them, in order; only of a qcow2 */
};

/* `kind` is the container's name. Free the survey after a failure too. */
bool vm_survey(
    struct device *file, const char *kind, struct vm_survey *survey, struct fsimg_error *err);
void vm_survey_free(struct vm_survey *survey);

#endif
