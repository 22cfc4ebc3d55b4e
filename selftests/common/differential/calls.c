// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "calls.h"

#define CALL_INFO(name, weight, traits) { #name, weight, traits },
const struct call_info calls[CALL_COUNT] = { CALLS(CALL_INFO) };

static const char *const actors[ACTORS] = { "t0", "t1", "t2", "irq", "w0",
					    "w1", "w2", "w3", "w4",  "w5" };

void format_step(const struct step *step, char line[LINE_SIZE])
{
	unsigned int traits = calls[step->call].traits;
	const struct state *state = &step->state;

	line += sprintf(line, "%s %s", actors[step->actor], calls[step->call].name);
	if (traits & QUEUE)
		line += sprintf(line, " q%u", step->queue);
	if (traits & ITEM)
		line += sprintf(line, " w%u", step->item);
	if (traits & (DELAY | LIMIT))
		line += sprintf(line, " %u", step->number);
	sprintf(line, " => %s pending=%s running=%s starts=%s\n", state->results, state->pending,
		state->running, state->starts);
}

static void parse_word(const char *word, struct step *step)
{
	for (int i = 0; i < CALL_COUNT; i++) {
		if (!strcmp(word, calls[i].name)) {
			step->call = i;
			return;
		}
	}
	if (word[0] == 'q')
		step->queue = atoi(word + 1);
	else if (word[0] == 'w')
		step->item = atoi(word + 1);
	else
		step->number = atoi(word);
}

bool parse_step(const char *line, struct step *step)
{
	struct state *state = &step->state;
	char word[LINE_SIZE], again[LINE_SIZE];
	const char *rest = line;
	int length;

	*step = (struct step){};
	for (; sscanf(rest, "%159s%n", word, &length) == 1 && strcmp(word, "=>"); rest += length) {
		if (rest != line)
			parse_word(word, step);
		while (rest == line && step->actor < ACTORS - 1 &&
		       strcmp(word, actors[step->actor]))
			step->actor++;
	}
	if (calls[step->call].traits & RETURNS)
		step->item = step->actor - FIRST_ITEM;
	if (sscanf(rest, " => %10s pending=%6s running=%6s starts=%6s", state->results,
		   state->pending, state->running, state->starts) != 4)
		return false;
	format_step(step, again);
	return !strcmp(line, again);
}
