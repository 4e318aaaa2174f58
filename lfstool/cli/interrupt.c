#include "cli/interrupt.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static atomic_bool deferred, pending, would_change;
static atomic_int code_for_signal, code_for_pipe;

static void
on_signal(int number)
{
	static const char words[] = "lfstool: interrupted; nothing was changed\n";

	if (!deferred && would_change && number != SIGPIPE)
		(void)!write(STDERR_FILENO, words, sizeof(words) - 1);
	if (!deferred)
		_exit(number == SIGPIPE ? code_for_pipe : code_for_signal);
	if (number != SIGPIPE)
		pending = true;
}

void
interrupts_set_up(int interrupted_code, int failed_code)
{
	static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
	struct sigaction action = {.sa_handler = on_signal}, before;

	code_for_signal = interrupted_code;
	code_for_pipe = failed_code;
	for (size_t i = 0; i < sizeof(numbers) / sizeof(numbers[0]); i++) {
		/* Under nohup, a hang-up stays ignored. */
		if (numbers[i] != SIGHUP ||
		    (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN))
			sigaction(numbers[i], &action, NULL);
	}

	/* A file that outgrows its limit is then a failed write, like a full disk. */
	signal(SIGXFSZ, SIG_IGN);
}

void
interrupts_before_change(void)
{
	would_change = true;
}

void
interrupts_defer(void)
{
	deferred = true;
}

bool
interrupted(void)
{
	return pending;
}
