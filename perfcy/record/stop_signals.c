// SPDX-License-Identifier: GPL-2.0-only
#include "record/stop_signals.h"

#include <poll.h>
#include <signal.h>

#define GRACE_MILLISECONDS 2000
#define GRACE_STEP_MILLISECONDS 10

static const int stop_signals[] = { SIGINT, SIGTERM, SIGHUP };
static volatile sig_atomic_t stop_signal;
static volatile sig_atomic_t was_sent_by_terminal;

static void note_signal(int number, siginfo_t *info, void *context)
{
	if (number == SIGCHLD)
		return;
	was_sent_by_terminal = info->si_code == SI_KERNEL;
	stop_signal = number;
}

void stop_signals_catch(void)
{
	struct sigaction action = { .sa_sigaction = note_signal,
				    .sa_flags = SA_SIGINFO | SA_RESTART };

	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++) {
		struct sigaction before;

		sigaction(stop_signals[i], &action, &before);
		if (stop_signals[i] == SIGHUP && before.sa_handler == SIG_IGN)
			signal(SIGHUP, SIG_IGN); /* under nohup */
	}
	sigaction(SIGCHLD, &action, NULL);
}

bool stop_signal_came(void)
{
	return stop_signal;
}

static bool ends_in_time(struct child *child)
{
	for (int waited = 0; waited < GRACE_MILLISECONDS; waited += GRACE_STEP_MILLISECONDS) {
		if (child_wait(child, false))
			return true;
		poll(NULL, 0, GRACE_STEP_MILLISECONDS);
	}
	return false;
}

static void end_command(struct child *child, struct warnings *warnings)
{
	const char *program = child->program;

	/* The terminal sends its signals to the command too. */
	if (!was_sent_by_terminal)
		kill(child->pid, stop_signal);
	if (ends_in_time(child))
		return;
	kill(child->pid, SIGTERM);
	if (ends_in_time(child))
		return;
	child_deinit(child);
	warnings_add(warnings, "%s did not end on SIGTERM, so it was killed", program);
}

void stop_signals_await(struct child *child, struct warnings *warnings)
{
	sigset_t waking;
	sigset_t before;

	sigemptyset(&waking);
	sigaddset(&waking, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(stop_signals); i++)
		sigaddset(&waking, stop_signals[i]);
	sigprocmask(SIG_BLOCK, &waking, &before);
	sigset_t open = before;

	sigdelset(&open, SIGCHLD);
	while (!child_wait(child, false) && !stop_signal)
		sigsuspend(&open);
	sigprocmask(SIG_SETMASK, &before, NULL);
	if (child->pid)
		end_command(child, warnings);
}
