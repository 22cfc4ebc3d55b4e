// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Threads and time. A switch is a _longjmp(), which makes no system call. */
#include <ucontext.h>
#include <unwind.h>

#include "machine.h"

#define STEP_LIMIT 2000000

struct sim_machine sim;
const struct sim_chooser *sim_chooser;
unsigned int sim_fuse;

static struct sim_thread threads[SIM_THREADS];
static struct {
	jmp_buf start, resume;
	bool started;
	struct _Unwind_Exception exception;
} registers[SIM_THREADS];
static uint64_t in_use, blocked;
static jmp_buf host;

static _Noreturn void resume(unsigned int id)
{
	bool started = registers[id].started;

	sim.self = &threads[id];
	sim.switches++;
	registers[id].started = true;
	sim_stack_in_use(id, sim_stack(id));
	_longjmp(started ? registers[id].resume : registers[id].start, 1);
}

static noinline void switch_to(unsigned int id)
{
	if (id == sim.self->id)
		return;
	if (!sim.locks_held)
		model_look();
	sim_stack_in_use(sim.self->id, __builtin_frame_address(0));
	if (!_setjmp(registers[sim.self->id].resume))
		resume(id);
}

static void find_next_deadline(void)
{
	sim.next_deadline = TWQ_FOREVER;
	for_each_bit(id, blocked)
		sim.next_deadline = min(sim.next_deadline, threads[id].deadline);
}

void sim_rouse(unsigned int id)
{
	blocked &= ~BIT(id);
	sim.parked &= ~BIT(id);
	sim.runnable |= BIT(id);
	if (threads[id].deadline != TWQ_FOREVER)
		find_next_deadline();
}

void sim_spend(int64_t duration)
{
	sim.now += duration;
	if (likely(sim.now < sim.next_deadline))
		return;
	for_each_bit(id, blocked) {
		if (threads[id].deadline <= sim.now)
			sim_rouse(id);
	}
}

static _Noreturn void report_deadlock(void)
{
	for_each_bit(id, blocked)
		model_explain_deadlock(&threads[id]);
	sim_fail("deadlock: every thread waits, and none for a time");
}

static unsigned int successor(void)
{
	if (!sim.runnable) {
		if (!sim.locks_held)
			model_at_rest();
		if (sim.next_deadline == TWQ_FOREVER)
			model_at_standstill();
		else
			sim_spend(sim.next_deadline - sim.now);
		if (!sim.runnable)
			sim_unblock(&sim);
		if (!sim.runnable)
			report_deadlock();
	}
	return sim_chooser->successor();
}

void sim_step(const char *what)
{
	unsigned int next;

	if (sim.observing)
		return;
	expect(++sim.steps < STEP_LIMIT, "livelock: still running after %d steps", STEP_LIMIT);
	if (unlikely(sim_fuse-- == 0)) {
		const char *where = sim.where;

		next = sim_chooser->preempt();
		if (next != sim.self->id)
			sim_note("is preempted before %s in %s()", what, where);
		switch_to(next);
		sim.where = where;
	}
	if (unlikely(sim_detail == SIM_STEPS))
		sim_print("  %s in %s()", what, sim.where);
}

void sim_block(const void *key, int64_t deadline)
{
	struct sim_thread *self = sim.self;

	if (deadline <= sim.now)
		return;
	self->key = key;
	self->deadline = deadline;
	sim.next_deadline = min(sim.next_deadline, deadline);
	sim.runnable &= ~BIT(self->id);
	blocked |= BIT(self->id);
	switch_to(successor());
}

void sim_unblock(const void *key)
{
	for_each_bit(id, blocked) {
		if (threads[id].key == key)
			sim_rouse(id);
	}
}

void sim_might_sleep(const char *what)
{
	expect(!sim.self->lock_count, "%s under a lock, after %s()", what, sim.where);
	expect(!sim.self->atomic, "%s in atomic context, after %s()", what, sim.where);
}

bool sim_fault(const char *what)
{
	sim_might_sleep(what);
	if (!sim_chooser->fails())
		return false;
	sim_note("%s fails", what);
	sim.faults++;
	return true;
}

struct sim_thread *sim_spawn(const char *role, void (*main)(void *arg), void *arg)
{
	unsigned int id;

	expect(~in_use, "more than %d threads", SIM_THREADS);
	id = __builtin_ctzll(~in_use);
	in_use |= BIT(id);
	sim.runnable |= BIT(id);
	threads[id] = (struct sim_thread){ .id = id, .role = role, .main = main, .arg = arg };
	registers[id].started = false;
	return &threads[id];
}

struct sim_thread *sim_thread(unsigned int id)
{
	return &threads[id];
}

/* Returns once every other thread waits, and none for a time. */
void sim_wait_for_rest(void)
{
	sim_block(&sim, TWQ_FOREVER);
}

void sim_join(struct sim_thread *thread)
{
	expect(thread && (in_use & BIT(thread->id)), "a join of a thread that is not there");
	sim_might_sleep("a join");
	while (!thread->over)
		sim_block(thread, TWQ_FOREVER);
	in_use &= ~BIT(thread->id);
}

static _Noreturn void finish(void)
{
	struct sim_thread *self = sim.self;
	unsigned int next;

	sim_might_sleep("the end of a thread");
	expect(!self->context, "a thread ends inside a frame");
	sim_note("exits");
	self->over = true;
	sim.runnable &= ~BIT(self->id);
	if (self->detached)
		in_use &= ~BIT(self->id);
	sim_unblock(self);
	if (!sim.runnable && !blocked)
		_longjmp(host, 1);
	next = successor();
	sim_stack_in_use(self->id, sim_stack(self->id + 1));
	resume(next);
}

static _Unwind_Reason_Code finish_at_bottom(int version, _Unwind_Action actions,
					    _Unwind_Exception_Class class,
					    struct _Unwind_Exception *exception,
					    struct _Unwind_Context *context, void *arg)
{
	if (actions & _UA_END_OF_STACK)
		finish();
	return _URC_NO_REASON;
}

/* As pthread_exit(): runs the cleanup handlers on the stack, and ends the thread. */
void sim_unwind(void)
{
	_Unwind_ForcedUnwind(&registers[sim.self->id].exception, finish_at_bottom, NULL);
	sim_fail("cannot unwind the stack");
}

/* Stays at the bottom of a stack, where each thread that uses the stack begins. */
static void stack_bottom(int id)
{
	if (!_setjmp(registers[id].start))
		_longjmp(host, 1);
	sim.self->main(sim.self->arg);
	finish();
}

static void prepare_stack(int id)
{
	ucontext_t context;

	if (_setjmp(host))
		return;
	getcontext(&context);
	context.uc_stack = (stack_t){ .ss_sp = sim_stack(id), .ss_size = SIM_STACK_SIZE };
	context.uc_link = NULL;
	makecontext(&context, (void (*)(void))stack_bottom, 1, id);
	setcontext(&context);
}

void sim_threads_init(void)
{
	for (int id = 0; id < SIM_THREADS; id++)
		prepare_stack(id);
}

void sim_run(const struct sim_traits *traits, void (*main)(void *arg), void *arg)
{
	sim = (struct sim_machine){
		.traits = *traits, .now = TWQ_SEC, .next_deadline = TWQ_FOREVER, .where = "main"
	};
	sim_spawn("main", main, arg)->detached = true;
	if (!_setjmp(host))
		resume(0);
	expect(!in_use, "leak: thread %d was never joined", __builtin_ctzll(in_use));
	sim_memory_reset();
}
