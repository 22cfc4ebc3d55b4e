// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Chooses steps at random. It predicts no result: it only follows the state far enough to keep
 * to what Linux allows, and to what has one right outcome.
 */
#include <stdlib.h>

#include "calls.h"
#include "generator.h"

static unsigned int below(struct generator *generator, unsigned int limit)
{
	return rand_r(&generator->seed) % limit;
}

static bool is_running(const struct generator *generator, unsigned int item)
{
	return generator->state.running[item] != '0';
}

static bool is_pending(const struct generator *generator, unsigned int item)
{
	return generator->state.pending[item] != '0';
}

/* Whether a thread is blocked in `call` on the queue. */
static bool queue_is_in(const struct generator *generator, unsigned int queue, enum call call)
{
	for (int i = 0; i < THREADS; i++) {
		if (generator->state.results[i] == BLOCKED && generator->latest[i].call == call &&
		    generator->latest[i].queue == queue)
			return true;
	}
	return false;
}

static bool is_emptying(const struct generator *generator, unsigned int queue)
{
	return queue_is_in(generator, queue, CALL_drain_workqueue) ||
	       queue_is_in(generator, queue, CALL_destroy_workqueue);
}

static bool is_awaited(const struct generator *generator, unsigned int item)
{
	for (int i = 0; i < THREADS; i++) {
		if (generator->state.results[i] == BLOCKED && generator->latest[i].item == item &&
		    calls[generator->latest[i].call].traits & ITEM)
			return true;
	}
	return false;
}

static bool is_queued(const struct generator *generator, unsigned int item)
{
	return is_pending(generator, item) && !generator->items[item].timer;
}

/*
 * When Linux takes an item off its queue, it wakes no worker. So a flush of that item, or an item
 * that gets its share of max_active, waits until a worker happens to pass. twq goes on at once.
 */
static bool would_stall_linux(const struct generator *generator, const struct step *step)
{
	unsigned int item = step->item, queue = generator->items[item].queue;

	if (!(calls[step->call].traits & WITHDRAWS) || !is_queued(generator, item))
		return false;
	for (unsigned int i = 0; i < ITEMS && is_running(generator, item); i++) {
		if (i != item && is_queued(generator, i) && generator->items[i].queue == queue)
			return true;
	}
	return is_awaited(generator, item);
}

static bool has_timer(const struct generator *generator, unsigned int queue)
{
	for (int i = 0; i < ITEMS; i++) {
		if (generator->items[i].timer && generator->items[i].queue == queue)
			return true;
	}
	return false;
}

static bool actor_can(const struct generator *generator, const struct step *step)
{
	unsigned int traits = calls[step->call].traits;

	if (step->actor >= FIRST_ITEM)
		return !(traits & SLEEPS) && is_running(generator, step->actor - FIRST_ITEM);
	if (step->actor == INTERRUPT)
		return !(traits & (SLEEPS | RETURNS));
	return !(traits & RETURNS) && generator->state.results[step->actor] != BLOCKED;
}

static bool may_queue(const struct generator *generator, const struct step *step)
{
	/* Linux keeps an item from overlapping itself only as long as it stays on one queue. */
	if (is_running(generator, step->item) && generator->items[step->item].queue != step->queue)
		return false;
	if (step->queue != SYSTEM_QUEUE && !generator->created_by[step->queue])
		return false;
	/* A queue that is being drained takes work only from its own items. */
	return !is_emptying(generator, step->queue) ||
	       (!step->number && step->actor >= FIRST_ITEM &&
		generator->items[step->actor - FIRST_ITEM].queue == step->queue);
}

static bool may_use_queue(const struct generator *generator, const struct step *step)
{
	unsigned int queue = step->queue, created_by = generator->created_by[queue];

	if (queue == SYSTEM_QUEUE || queue_is_in(generator, queue, CALL_destroy_workqueue))
		return false;
	if (calls[step->call].traits & CREATES)
		return !created_by;
	if (step->call == CALL_workqueue_set_max_active)
		return calls[created_by].traits & LIMIT && step->number;
	if (step->call == CALL_destroy_workqueue)
		return created_by && !has_timer(generator, queue) &&
		       !is_emptying(generator, queue) &&
		       !queue_is_in(generator, queue, CALL_flush_workqueue);
	return created_by;
}

static bool is_legal(const struct generator *generator, const struct step *step)
{
	unsigned int traits = calls[step->call].traits, item = step->item;

	if (!actor_can(generator, step) || would_stall_linux(generator, step) ||
	    (traits & ITEM && !(traits & (item < FIRST_DELAYED ? PLAIN : DELAYED))))
		return false;
	switch (step->call) {
	case CALL_free_and_finish:
		return !is_pending(generator, item) && !is_awaited(generator, item);
	case CALL_enable_work:
	case CALL_enable_delayed_work:
		return generator->items[item].disabled;
	case CALL_flush_delayed_work:
		return !generator->items[item].timer ||
		       !is_emptying(generator, generator->items[item].queue);
	}
	if (traits & QUEUE)
		return traits & ITEM ? may_queue(generator, step) : may_use_queue(generator, step);
	return true;
}

static enum call choose_call(struct generator *generator)
{
	unsigned int total = 0, point, call = 0;

	for (int i = 0; i < CALL_COUNT; i++)
		total += calls[i].weight;
	for (point = below(generator, total); point >= calls[call].weight; call++)
		point -= calls[call].weight;
	return call;
}

struct step choose_step(struct generator *generator)
{
	static const unsigned int delays[] = { 0, 0, SHORT_DELAY, LONG_DELAY, LONG_DELAY };
	static const unsigned int limits[] = { 0, 1, 1, 2, 2, 3 };
	struct step step;

	do {
		unsigned int traits;

		step = (struct step){ .call = choose_call(generator) };
		traits = calls[step.call].traits;
		step.actor = below(generator, ACTORS);
		if (traits & ITEM)
			step.item = below(generator, ITEMS);
		/* An item often names itself. */
		if (step.actor >= FIRST_ITEM &&
		    (traits & RETURNS || (traits & ITEM && !below(generator, 3))))
			step.item = step.actor - FIRST_ITEM;
		/* Most work goes to the last queue, so that items meet there. */
		if (traits & QUEUE)
			step.queue = below(generator, 2) ? QUEUES - 1 : below(generator, QUEUES);
		if (traits & DELAY)
			step.number = delays[below(generator, sizeof(delays) / sizeof(*delays))];
		if (traits & LIMIT)
			step.number = limits[below(generator, sizeof(limits) / sizeof(*limits))];
	} while (!is_legal(generator, &step));
	return step;
}

void note_step(struct generator *generator, const struct step *step)
{
	unsigned int traits = calls[step->call].traits;
	typeof(*generator->items) *item = &generator->items[step->item];

	if (traits & ITEM && traits & QUEUE &&
	    (step->call == CALL_mod_delayed_work || !is_pending(generator, step->item))) {
		item->queue = step->queue;
		item->timer = step->number == LONG_DELAY;
	}
	if (traits & CREATES)
		generator->created_by[step->queue] = step->call;
	switch (step->call) {
	case CALL_disable_work:
	case CALL_disable_work_sync:
	case CALL_disable_delayed_work:
	case CALL_disable_delayed_work_sync:
		item->disabled++;
		break;
	case CALL_enable_work:
	case CALL_enable_delayed_work:
		item->disabled--;
		break;
	case CALL_free_and_finish:
		item->disabled = 0;
		break;
	case CALL_flush_delayed_work:
		item->timer = false;
		break;
	}
	if (step->actor < THREADS)
		generator->latest[step->actor] = *step;
	for (int i = 0; i < THREADS; i++) {
		struct step *latest = &generator->latest[i];

		if (latest->call == CALL_destroy_workqueue && step->state.results[i] != BLOCKED) {
			generator->created_by[latest->queue] = 0;
			latest->call = CALL_look;
		}
	}
	generator->state = step->state;
	for (int i = 0; i < ITEMS; i++)
		generator->items[i].timer &= is_pending(generator, i);
}
