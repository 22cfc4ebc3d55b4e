// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * O_NONBLOCK belongs to the open file, which other threads and processes share, so it is
 * not ours to change even for a moment. The only other thing that ends a blocked accept,
 * connect or terminal write is a signal, which a timer sends to the calling thread alone.
 */
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "io/interrupt.h"

#include "compiler.h"

/* The timer repeats, because its first signal may come before the call has begun. */
#define PERIOD_NS 1000000
/* Valgrind and the JDK use the highest signals, and qemu-user 10 cannot deliver the top four. */
#define SIGNALS_LEFT_ALONE 8

static void do_nothing(int number __always_unused)
{
}

/* It looks every time, since the program may have taken the signal for itself meanwhile. */
static int find_signal(void)
{
	struct sigaction ours = { .sa_handler = do_nothing, .sa_flags = SA_ONSTACK }, found;

	for (int number = SIGRTMAX - SIGNALS_LEFT_ALONE; number >= SIGRTMIN; number--) {
		if (sigaction(number, NULL, &found))
			continue;
		if (found.sa_handler == do_nothing ||
		    (found.sa_handler == SIG_DFL && !sigaction(number, &ours, NULL)))
			return number;
	}
	return 0;
}

int twq_interrupt_begin(struct twq_interrupt *interrupt)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = find_signal() };
	struct itimerspec period = { { .tv_nsec = PERIOD_NS }, { .tv_nsec = PERIOD_NS } };
	sigset_t wanted;

	event._sigev_un._tid = gettid();
	if (!event.sigev_signo || timer_create(CLOCK_MONOTONIC, &event, &interrupt->timer))
		return -ENOMEM;
	sigemptyset(&wanted);
	sigaddset(&wanted, event.sigev_signo);
	pthread_sigmask(SIG_UNBLOCK, &wanted, &interrupt->old_mask);
	timer_settime(interrupt->timer, 0, &period, NULL);
	return 0;
}

/* In this order no signal is left pending. */
void twq_interrupt_end(struct twq_interrupt *interrupt)
{
	timer_delete(interrupt->timer);
	pthread_sigmask(SIG_SETMASK, &interrupt->old_mask, NULL);
}
