// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Keeps signal handlers and cancellation out of code that holds locks.
 *
 * The hooks here change nothing. They learn which signals have handlers, so
 * that one with none still ends a process whose verb waits for a stopped peer;
 * and whether any thread can be cancelled at any instruction, so that the data
 * path of other programs pays nothing for the protection.
 */
#include <errno.h>
#include <poll.h>
#include <signal.h>

#include "preload.h"

#define SIGNAL_BIT(number) (1ULL << ((number)-1) % 64)

/* Blocking one that an instruction raises would end the process. */
#define SYNCHRONOUS                                                      \
	(SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | \
	 SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSYS))

atomic_bool cancels_asynchronously;
static atomic_bool has_cancelled;
static _Atomic __u64 handled_signals;

static __thread __attribute__((tls_model("initial-exec"))) struct {
	unsigned int deferrals;
	unsigned int holds;
	/* What the outermost deferral and the outermost hold found. */
	int cancel_type;
	int cancel_state;
	bool has_blocked;
	sigset_t mask;
} thread;

static void note_handler(int number, sighandler_t handler)
{
	if (handler == SIG_DFL || handler == SIG_IGN)
		handled_signals &= ~SIGNAL_BIT(number);
	else if (handler != SIG_HOLD)
		handled_signals |= SIGNAL_BIT(number) & ~SYNCHRONOUS;
}

EXPORT int sigaction(int number, const struct sigaction *action,
		     struct sigaction *old)
{
	const sighandler_t handler = action ? action->sa_handler : SIG_HOLD;
	const int failed = REAL(sigaction)(number, action, old);

	if (!failed)
		note_handler(number, handler);
	return failed;
}

#define SIGNAL_HOOK(name)                                             \
	EXPORT sighandler_t name(int number, sighandler_t handler)    \
	{                                                             \
		const sighandler_t old = REAL(name)(number, handler); \
                                                                      \
		if (old != SIG_ERR)                                   \
			note_handler(number, handler);                \
		return old;                                           \
	}

SIGNAL_HOOK(signal)
SIGNAL_HOOK(sysv_signal)
/* What signal() means under -std=c99. */
SIGNAL_HOOK(__sysv_signal)

EXPORT int pthread_setcanceltype(int type, int *old)
{
	if (type == PTHREAD_CANCEL_ASYNCHRONOUS)
		cancels_asynchronously = true;
	return REAL(pthread_setcanceltype)(type, old);
}

EXPORT int pthread_cancel(pthread_t victim)
{
	/*
	 * This store before the load of the victim's type, which the victim
	 * stores before it loads this.
	 */
	has_cancelled = true;
	return REAL(pthread_cancel)(victim);
}

void defer_cancellation(void)
{
	int type;

	REAL(pthread_setcanceltype)(PTHREAD_CANCEL_DEFERRED, &type);
	/*
	 * A cancellation may be on its way as a signal, which glibc obeys in
	 * any later system call. This one waits for it, with no lock held.
	 */
	if (type == PTHREAD_CANCEL_ASYNCHRONOUS && has_cancelled)
		poll(NULL, 0, 0);
	if (!thread.deferrals++)
		thread.cancel_type = type;
}

void resume_cancellation(void)
{
	const int type = thread.cancel_type;

	/*
	 * This load before the count's store, after which a handler may defer.
	 */
	atomic_signal_fence(memory_order_seq_cst);
	if (thread.deferrals && !--thread.deferrals)
		REAL(pthread_setcanceltype)(type, NULL);
}

static bool block_handlers(sigset_t *old)
{
	__u64 left = handled_signals;
	sigset_t set;

	if (!left)
		return false;
	sigemptyset(&set);
	for (; left; left &= left - 1)
		sigaddset(&set, __builtin_ctzll(left) + 1);
	return !pthread_sigmask(SIG_BLOCK, &set, old);
}

void hold_interruptions(void)
{
	if (!thread.holds) {
		const int saved_errno = errno;

		defer_cancellation();
		thread.has_blocked = block_handlers(&thread.mask);
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE,
				       &thread.cancel_state);
		errno = saved_errno;
	}
	thread.holds++;
}

void allow_interruptions(void)
{
	const int saved_errno = errno;

	if (--thread.holds)
		return;
	pthread_setcancelstate(thread.cancel_state, NULL);
	if (thread.has_blocked)
		pthread_sigmask(SIG_SETMASK, &thread.mask, NULL);
	resume_cancellation();
	errno = saved_errno;
}
