/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * How a wake meets a connection's poll. It is all in one word, since a lock would be held across
 * callbacks, and the waker may hold a lock that those take.
 *
 * A wake sets WOKEN, which stays until the handler starts. It also has to cancel the poll, and
 * meanwhile nobody may prepare that again. So a wait has users, and the last to leave it owns the
 * connection:
 *
 *   the poll        from its submit until it ends
 *   its submitter   until it has set ARMED, and has cancelled the poll if WOKEN was set by then
 *   a waker         that finds ARMED and a user, and is the first to set WOKEN, until it has cancelled
 *
 * No wake is lost: the submitter sees WOKEN, or the waker sees ARMED, or the wait is over and its
 * owner sees WOKEN before the next one has been armed.
 */
#ifndef TWQ_USER_WAKE_H
#define TWQ_USER_WAKE_H

#include <errno.h>

#include "net/connector.h"

#define TWQ_WAKE_WOKEN 1U
#define TWQ_WAKE_CLOSING 2U
#define TWQ_WAKE_ARMED 4U
#define TWQ_WAKE_USER 8U /* the bits from here up count them */

static inline bool twq_is_woken(const struct twq_connection *connection)
{
	return connection->state & TWQ_WAKE_WOKEN;
}

static inline bool twq_is_closing(const struct twq_connection *connection)
{
	return connection->state & TWQ_WAKE_CLOSING;
}

/* For the owner. Returns whether there was a wake. */
static inline bool twq_take_wake(struct twq_connection *connection)
{
	return twq_is_woken(connection) && atomic_fetch_and(&connection->state, ~TWQ_WAKE_WOKEN);
}

/* For the owner. */
static inline void twq_refuse_wakes(struct twq_connection *connection)
{
	connection->state = TWQ_WAKE_CLOSING;
}

/* For the owner. */
static inline void twq_add_wait_users(struct twq_connection *connection, int count)
{
	connection->state += count * TWQ_WAKE_USER;
}

/* For the submitter. Returns whether it is to cancel the poll. */
static inline bool twq_arm_wait(struct twq_connection *connection)
{
	return atomic_fetch_or(&connection->state, TWQ_WAKE_ARMED) & TWQ_WAKE_WOKEN;
}

/* Returns true if the caller now owns the connection. Otherwise it may not touch that again. */
static inline bool twq_leave_wait(struct twq_connection *connection)
{
	if (atomic_fetch_sub(&connection->state, TWQ_WAKE_USER) >= 2 * TWQ_WAKE_USER)
		return false;
	connection->state &= ~TWQ_WAKE_ARMED;
	return true;
}

/* Returns 1 if the caller has become a user and is to cancel the poll, or else 0 or -EPIPE. */
static inline int twq_post_wake(struct twq_connection *connection)
{
	unsigned int state = connection->state;
	bool joins;

	/* It writes even if WOKEN is set, so that the handler sees what this thread has written. */
	do {
		if (state & TWQ_WAKE_CLOSING)
			return -EPIPE;
		joins = (state & TWQ_WAKE_ARMED) && state >= TWQ_WAKE_USER &&
			!(state & TWQ_WAKE_WOKEN);
	} while (!atomic_compare_exchange_weak(&connection->state, &state,
					       (state | TWQ_WAKE_WOKEN) + joins * TWQ_WAKE_USER));
	return joins;
}

#endif
