// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "scenario.h"
#include "twqctl/message.h"

#define PATIENCE_NS (10 * TWQ_SEC)
#define USUAL_KEEPALIVE "keepalive=1h"

struct pending {
	uint64_t id;
	bool started;
};

static const struct shell *shell;
static struct pending *pending; /* sorted by id */
static size_t pending_count;
static int64_t deadline;

static bool keep_waiting(void)
{
	sched_yield();
	return twq_clock() < deadline;
}

static size_t position_of(uint64_t id)
{
	size_t i = 0;

	while (i < pending_count && pending[i].id < id)
		i++;
	return i;
}

static void add_pending(uint64_t id)
{
	size_t i = position_of(id);

	pending = reallocarray(pending, pending_count + 1, sizeof(*pending));
	if (!pending)
		errx(EXIT_FAILURE, "out of memory");
	memmove(pending + i + 1, pending + i, (pending_count++ - i) * sizeof(*pending));
	pending[i] = (struct pending){ .id = id };
}

static bool collect(struct twq_completion *completion)
{
	size_t i;

	if (!shell->collect(completion))
		return false;
	i = position_of(completion->id);
	if (i == pending_count || pending[i].id != completion->id)
		errx(EXIT_FAILURE, "task %llu ended, but was not pending", completion->id);
	memmove(pending + i, pending + i + 1, (--pending_count - i) * sizeof(*pending));
	return true;
}

/* Every worker is either held by a gate or asleep, so nothing more can happen. */
static bool is_at_rest(struct twq_stats *stats)
{
	unsigned int held = 0;

	for (size_t i = 0; i < pending_count; i++) {
		if (!pending[i].started)
			pending[i].started = shell->has_started(pending[i].id);
		held += pending[i].started;
	}
	if (shell->stats(stats) || stats->active != held || stats->sleeping != stats->idle)
		return false;
	return stats->state == TWQ_RUNNING || stats->state == TWQ_TERMINATED || stats->workers;
}

static void come_to_rest(struct twq_stats *stats, FILE *seen)
{
	while (!is_at_rest(stats)) {
		if (!keep_waiting()) {
			fputs("(never came to rest)", seen);
			break;
		}
	}
}

static void say_result(FILE *seen, int ret)
{
	fputs(ret >= 0 ? "ok" : strerror(-ret), seen);
}

static void submit(uint64_t id, FILE *seen)
{
	struct twq_completion ended;
	int ret = shell->submit(id);

	if (ret) {
		fputs(ret == -EAGAIN || ret == -ETIMEDOUT ? "rejected" :
		      ret == -ESHUTDOWN			  ? "shut-down" :
							    strerror(-ret),
		      seen);
		return;
	}
	add_pending(id);
	if (!collect(&ended))
		fputs("accepted", seen);
	else if (ended.id == id && (ended.flags & TWQ_COMPLETION_RAN_IN_CALLER))
		fputs("ran-in-caller", seen);
	else if (ended.state != TWQ_JOB_DISCARDED)
		fprintf(seen, "(%llu ended in state %u)", ended.id, ended.state);
	else if (ended.id == id)
		fputs("discarded", seen);
	else
		fprintf(seen, "evicted %llu", ended.id);
}

static void release(uint64_t id, int error, FILE *seen)
{
	struct twq_completion ended = {};

	if (!shell->has_started(id) || shell->release(id, error)) {
		fputs("(not running)", seen);
		return;
	}
	while (!collect(&ended) && keep_waiting())
		;
	if (ended.id != id || ended.result != -error ||
	    ended.state != (error ? TWQ_JOB_FAILED : TWQ_JOB_DONE))
		fprintf(seen, "(%llu ended in state %u with %lld)", ended.id, ended.state,
			ended.result);
	else
		fputs(ended.flags & TWQ_COMPLETION_SAW_STOP ? "saw-stop" : "ok", seen);
}

static void cancel(uint64_t id, FILE *seen)
{
	struct twq_completion ended;

	if (shell->cancel(id))
		fputs("too-late", seen);
	else if (collect(&ended) && ended.id == id && ended.state == TWQ_JOB_CANCELLED)
		fputs("cancelled", seen);
	else
		fputs("(did not end as cancelled)", seen);
}

static void stop(FILE *seen)
{
	int promised = shell->shutdown(true), count = 0;
	struct twq_completion ended;

	fputs("returned ", seen);
	while (collect(&ended))
		fprintf(seen, "%s%llu%s", count++ ? "," : "", ended.id,
			ended.state == TWQ_JOB_CANCELLED ? "" : "(not as cancelled)");
	if (!count)
		fputs("-", seen);
	if (count != promised)
		fprintf(seen, "(but counted %d)", promised);
}

static void expire(FILE *seen)
{
	int ret = shell->set("keepalive=0");
	struct twq_stats stats;

	come_to_rest(&stats, seen);
	say_result(seen, ret ?: shell->set(USUAL_KEEPALIVE));
}

static void set(const char *settings, FILE *seen)
{
	int ret = shell->set(settings);

	if (ret == -EINVAL)
		fputs("invalid", seen);
	else
		say_result(seen, ret);
}

static bool names_task(const char *step, const char *verb, uint64_t *id)
{
	size_t length = strlen(verb);
	char *end;

	if (strncmp(step, verb, length) != 0 || step[length] != ' ')
		return false;
	*id = strtoull(step + length, &end, 10);
	return end != step + length && !*end;
}

static bool perform(const char *step, FILE *seen)
{
	uint64_t id;

	if (names_task(step, "submit", &id)) {
		submit(id, seen);
	} else if (names_task(step, "finish", &id)) {
		release(id, 0, seen);
	} else if (names_task(step, "fail", &id)) {
		release(id, EIO, seen);
	} else if (names_task(step, "cancel", &id)) {
		cancel(id, seen);
	} else if (names_task(step, "interrupt", &id)) {
		say_result(seen, shell->request_stop(id));
	} else if (!strncmp(step, "set ", 4)) {
		set(step + 4, seen);
	} else if (!strcmp(step, "prestart")) {
		int ret = shell->prestart();

		/* The JDK does nothing after a shutdown, and calls that success. */
		say_result(seen, ret == -ESHUTDOWN ? 0 : ret);
	} else if (!strcmp(step, "expire")) {
		expire(seen);
	} else if (!strcmp(step, "shutdown")) {
		say_result(seen, shell->shutdown(false));
	} else if (!strcmp(step, "stop")) {
		stop(seen);
	} else {
		return false;
	}
	return true;
}

bool scenario_step(const char *step, FILE *seen)
{
	struct twq_completion ended;
	struct twq_stats stats = {};
	int running = 0;

	deadline = twq_clock() + PATIENCE_NS;
	if (!perform(step, seen))
		return false;
	come_to_rest(&stats, seen);
	while (collect(&ended))
		fprintf(seen, " (and %llu ended)", ended.id);
	fprintf(seen, " | state=%s workers=%u queued=%u running=", twq_state_name(stats.state),
		stats.workers, stats.queued);
	for (size_t i = 0; i < pending_count; i++) {
		if (pending[i].started)
			fprintf(seen, "%s%llu", running++ ? "," : "",
				(unsigned long long)pending[i].id);
	}
	if (!running)
		fputs("-", seen);
	return true;
}

const char *scenario_begin(const struct shell *chosen, const char *settings)
{
	const char *error = chosen->create(settings);

	if (error)
		return error;
	shell = chosen;
	return shell->set(USUAL_KEEPALIVE) ? "cannot set the keep-alive" : NULL;
}

void scenario_end(void)
{
	if (shell)
		shell->destroy();
	shell = NULL;
	pending_count = 0;
}
