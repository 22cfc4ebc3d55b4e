/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sets of pools, declared by the "[name]" sections of one text. */
#ifndef TWQ_CORE_POOLFILE_POOLS_H
#define TWQ_CORE_POOLFILE_POOLS_H

#include <twq/core/lifecycle.h>

#define TWQ_MAX_SECTIONS 256U

struct twq_section {
	struct twq_link link;
	struct twq_change change; /* what the text that is being loaded says */
	struct twq_pool *pool;
	unsigned int line; /* in that text; 0 if it is not there */
	int64_t grace_end; /* during a destroy */
	bool has_mutex; /* its pool's, for the change */
};

struct twq_pools {
	unsigned int loading; /* a mutex: covers the rest */
	struct twq_lock lock; /* with @loading to change @sections, either to read it */
	struct twq_list sections;
	struct twq_list additions; /* until the load has succeeded */
	struct twq_config base, shared;
};

static struct twq_section *twq_section_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_section, link);
}

int twq_pools_create(const struct twq_config *base, struct twq_pools **result)
{
	struct twq_pools *pools = twq_alloc(sizeof(*pools));

	if (!pools)
		return -ENOMEM;
	twq_lock_init(&pools->lock);
	pools->base = *base;
	memset(pools->base.name, 0, sizeof(pools->base.name));
	*result = pools;
	return 0;
}

static struct twq_section *twq_find_section(struct twq_list *sections, const char *name)
{
	twq_for_each(link, sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (!strcmp(section->pool ? twq_pool_name(section->pool) :
					    section->change.config.name,
			    name))
			return section;
	}
	return NULL;
}

struct twq_pool *twq_pools_find(struct twq_pools *pools, const char *name)
{
	struct twq_section *section;

	twq_lock(&pools->lock);
	section = twq_find_section(&pools->sections, name);
	twq_unlock(&pools->lock);
	return section ? section->pool : NULL;
}

static int twq_scan_header(struct twq_scanner *scanner, char name[TWQ_NAME_SIZE],
			   struct twq_error *error)
{
	struct twq_span word;

	scanner->next += 1 + strspn(scanner->next + 1, TWQ_BLANKS);
	word = twq_scan_word(scanner, "]" TWQ_VALUE_END);
	if (!word.length || *scanner->next != ']')
		return twq_invalid(error,
				   "a section begins with one name in brackets, such as [web]");
	scanner->next++;
	if (twq_check_name(word.start, word.length, error))
		return -EINVAL;
	memset(name, 0, TWQ_NAME_SIZE);
	memcpy(name, word.start, word.length);
	return twq_check_semicolon(*scanner, error);
}

/* Reads a header, and finds or adds its section. */
static int twq_open_section(struct twq_pools *pools, struct twq_scanner *scanner,
			    struct twq_section **result, struct twq_error *error)
{
	char *name = pools->shared.name;
	struct twq_section *section;

	if (twq_scan_header(scanner, name, error))
		return -EINVAL;
	section = twq_find_section(&pools->sections, name) ?:
			  twq_find_section(&pools->additions, name);
	if (section && section->line)
		return twq_invalid(error, "[%s]: given twice, first on line %u", name,
				   section->line);
	if (!section) {
		if (pools->sections.length + pools->additions.length == TWQ_MAX_SECTIONS)
			return twq_invalid(error, "[%s]: over the limit of %u pools", name,
					   TWQ_MAX_SECTIONS);
		section = twq_alloc(sizeof(*section));
		if (!section)
			return twq_out_of_memory(error);
		twq_list_append(&pools->additions, &section->link);
	}
	section->line = scanner->line;
	section->change.config = pools->shared;
	*result = section;
	return 0;
}

static int twq_read_sections(struct twq_pools *pools, const char *text, struct twq_error *error)
{
	struct twq_scanner scanner;
	int ret;

	pools->shared = pools->base;
	ret = twq_scan_begin(&scanner, text, error);
	scanner.has_sections = true;
	ret = ret ?: twq_scan_settings(&scanner, &pools->shared, error);
	if (!ret && !*scanner.next)
		return twq_invalid(error, "there is no [name] section");
	while (!ret && *scanner.next) {
		struct twq_section *section = NULL;

		ret = twq_open_section(pools, &scanner, &section, error);
		if (ret)
			return twq_at_line(ret, scanner.line, error);
		ret = twq_scan_settings(&scanner, &section->change.config, error) ?:
			      twq_at_line(twq_check_config(&section->change.config, error),
					  section->line, error);
	}
	return ret;
}

/* Does all that can fail. Each section that is named holds its pool's mutex afterwards. */
static int twq_prepare_sections(struct twq_pools *pools, struct twq_error *error)
{
	int ret = 0;

	twq_for_each(link, &pools->additions) {
		struct twq_section *section = twq_section_of_link(link);

		if (ret)
			break;
		ret = twq_pool_create(&section->change.config, &section->pool, error);
		twq_at_line(ret, section->line, error);
	}
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (ret || !section->line)
			continue;
		twq_mutex_lock(&section->pool->mutex);
		section->has_mutex = true;
		ret = twq_at_line(twq_prepare_change(section->pool, &section->change, error),
				  section->line, error);
	}
	return ret;
}

static void twq_discard_sections(struct twq_list *sections)
{
	while (sections->first) {
		struct twq_section *section = twq_section_of_link(twq_list_pop(sections));

		twq_pool_discard(section->pool);
		twq_free(section);
	}
}

static void twq_conclude_load(struct twq_pools *pools, bool succeeded)
{
	twq_lock(&pools->lock);
	while (succeeded && pools->additions.first)
		twq_list_append(&pools->sections, twq_list_pop(&pools->additions));
	twq_unlock(&pools->lock);
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (section->has_mutex && succeeded)
			twq_commit_change(section->pool, &section->change);
		else if (section->has_mutex)
			twq_mutex_unlock(&section->pool->mutex);
		twq_storage_free(&section->change.storage);
		section->has_mutex = false;
		section->line = 0;
	}
	twq_discard_sections(&pools->additions);
}

int twq_pools_load(struct twq_pools *pools, const char *text, struct twq_error *error)
{
	int ret;

	twq_mutex_lock(&pools->loading);
	ret = twq_read_sections(pools, text, error) ?: twq_prepare_sections(pools, error);
	twq_conclude_load(pools, !ret);
	twq_mutex_unlock(&pools->loading);
	return ret;
}

/*
 * Lets the tasks of @pools submit to each other's pools after a shutdown. Each hand-over leaves its
 * target one hop fewer than its source has, so pools that feed each other for ever are cut off.
 * There are enough for a chain through every pool, and for each task to get an answer.
 */
static void twq_join_siblings(struct twq_pools *pools)
{
	unsigned int hops = TWQ_MAX_SECTIONS;

	twq_for_each(link, &pools->sections) {
		struct twq_pool *pool = twq_section_of_link(link)->pool;

		twq_lock_pool(pool);
		hops += 2 * (twq_backlog(pool) + pool->out.busy);
		twq_unlock_unchanged(pool);
	}
	twq_for_each(link, &pools->sections) {
		struct twq_pool *pool = twq_section_of_link(link)->pool;

		twq_lock_pool(pool);
		twq_store(&pool->hops, hops);
		twq_store(&pool->siblings, pools);
		pool->holds++;
		twq_unlock_unchanged(pool);
	}
}

/* Waits until each pool has been idle in turn. Returns how many tasks they have ever taken. */
static uint64_t twq_await_siblings(struct twq_pools *pools)
{
	uint64_t submitted = 0;

	twq_for_each(link, &pools->sections) {
		struct twq_pool *pool = twq_section_of_link(link)->pool;
		struct twq_patience patience;

		do {
			patience = (struct twq_patience){ .deadline = TWQ_FOREVER };
			twq_for_each(other, &pools->sections) {
				struct twq_section *section = twq_section_of_link(other);

				if (twq_has_passed(section->grace_end)) {
					twq_shutdown_now(section->pool, NULL, NULL);
					section->grace_end = TWQ_FOREVER;
				}
				patience.deadline = min(patience.deadline, section->grace_end);
			}
		} while (twq_await_idle(pool, &patience));
		twq_lock_pool(pool);
		submitted += pool->in.submitted;
		twq_unlock_unchanged(pool);
	}
	return submitted;
}

int twq_pools_destroy(struct twq_pools *pools)
{
	uint64_t submitted = 0, before;

	if (!pools)
		return 0;
	twq_for_each(link, &pools->sections) {
		if (twq_frame_in(twq_section_of_link(link)->pool))
			return -EDEADLK;
	}
	twq_join_siblings(pools);
	twq_for_each(link, &pools->sections)
		twq_section_of_link(link)->grace_end =
			twq_begin_destroy(twq_section_of_link(link)->pool);
	do {
		before = submitted;
		submitted = twq_await_siblings(pools);
	} while (submitted != before);
	/* A pool's last hooks may still look up the others, so none is freed before all have ended. */
	twq_for_each(link, &pools->sections) {
		struct twq_pool *pool = twq_section_of_link(link)->pool;

		twq_pool_get(pool);
		twq_lock_pool(pool);
		twq_store(&pool->siblings, NULL);
		pool->holds--;
		twq_unlock_pool(pool);
		twq_pool_destroy(pool);
	}
	while (pools->sections.first) {
		struct twq_section *section = twq_section_of_link(twq_list_pop(&pools->sections));

		twq_pool_put(section->pool);
		twq_free(section);
	}
	twq_free(pools);
	return 0;
}

#endif
