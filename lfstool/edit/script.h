/* The operations of `edit`, from a script or a command line. Reading one touches no file. */
#ifndef EDIT_SCRIPT_H
#define EDIT_SCRIPT_H

#include <fsimg/rollback.h>

enum verb {
	VERB_PUT,
	VERB_UNTAR,
	VERB_RM,
	VERB_MV,
	VERB_MKDIR,
	VERB_LN,
	VERB_CHMOD,
	VERB_CHOWN,
	VERB_RESTORE,
	VERB_COUNT
};

/* As fsimg_edit_chmod takes it. */
struct mode_bits {
	uint32_t clear, set, set_if_executable;
};

struct operation {
	uint64_t line; /* 0 on the command line */
	enum verb verb;
	bool recursive, force, symbolic, parents;
	struct mode_bits mode;  /* of chmod */
	struct fsimg_past past; /* of restore */
	char **args;            /* without the verb and the flags */
	size_t arg_count;
};

/* All zeros is an empty one. Free it after a failure too. */
struct script {
	struct operation *operations;
	size_t count;
};

/* Adds the operations in any bytes. An error names the line. */
bool script_parse(struct script *script, const char *text, size_t length, struct fsimg_error *err);

/* Adds one operation from its words, of which there is at least one. */
bool script_add(struct script *script, uint64_t line, char *const *words, size_t count,
    struct fsimg_error *err);

void script_free(struct script *script);

/* Puts the line and the verb before the error's message. Returns false. */
bool operation_failure(const struct operation *operation, struct fsimg_error *err);

/* Octal, or as "u+x,go=rX". With no letter before the sign, only the owner gets to write. */
bool parse_mode(const char *text, struct mode_bits *mode);

#endif
