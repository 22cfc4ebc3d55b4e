/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sets of pools, declared by the "[name]" sections of one text. */
#ifndef TWQ_CORE_POOLFILE_POOLS_H
#define TWQ_CORE_POOLFILE_POOLS_H

#include <twq/core/inspect/current.h>
#include <twq/core/settings/pool.h>
#include <twq/core/setup/create.h>
#include <twq/core/wait/pool.h>

#define TWQ_MAX_SECTIONS 256U

/* A struct of the shell's that each section sets too, with keys of its own. */
struct twq_extension {
	const struct twq_key_table *table;
	size_t size; /* its alignment is at most that of a uint64_t */
	int (*check)(const void *settings, struct twq_error *error);
};

static const struct twq_key_table twq_no_keys;
static const struct twq_extension twq_no_extension = { .table = &twq_no_keys };

struct twq_section {
	struct twq_link link;
	struct twq_change change; /* what the text that is being loaded says */
	struct twq_pool *pool;
	unsigned int line; /* in that text; 0 if it is not there */

	/* For a destroy. */
	struct twq_exemption exemption;
	struct twq_pools *pools;
	unsigned int hops; /* under its pool's locks; siblings read it without */
	int64_t grace_end;

	/* Two of the extension: as loaded, which the set's lock covers, and as being read. */
	uint64_t extensions[];
};

struct twq_pools {
	struct twq_mutex loading; /* covers the rest */
	struct twq_lock lock; /* with @loading to change @sections, either to read it */
	struct twq_list sections;
	struct twq_list additions; /* until the load has succeeded */
	struct twq_config base, shared;
	const struct twq_extension *extension;
	uint64_t extensions[]; /* two, as for @base and @shared */
};

static void *twq_draft_of(const struct twq_pools *pools, uint64_t *extensions)
{
	return (char *)extensions + pools->extension->size;
}

static struct twq_section *twq_section_of_link(struct twq_link *link)
{
	return container_of(link, struct twq_section, link);
}

static int twq_create_pools(const struct twq_config *base, const struct twq_extension *extension,
			    const void *extension_base, struct twq_pools **result)
{
	struct twq_pools *pools = twq_alloc(sizeof(*pools) + 2 * extension->size);

	if (!pools)
		return -ENOMEM;
	twq_mutex_init(&pools->loading);
	twq_lock_init(&pools->lock);
	pools->base = *base;
	memset(pools->base.name, 0, sizeof(pools->base.name));
	pools->extension = extension;
	if (extension_base)
		memcpy(pools->extensions, extension_base, extension->size);
	*result = pools;
	return 0;
}

int twq_pools_create(const struct twq_config *base, struct twq_pools **result)
{
	return twq_create_pools(base, &twq_no_extension, NULL, result);
}

static struct twq_section *twq_find_section(struct twq_list *sections, const char *name)
{
	twq_for_each(link, sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (!strcmp(section->pool ? twq_layers_of(section->pool)->asked_name :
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

static inline int twq_read_extension(struct twq_pools *pools, const char *name,
				     const struct twq_extension *extension, void *settings)
{
	struct twq_section *section;

	if (pools->extension != extension)
		return -EINVAL;
	twq_lock(&pools->lock);
	section = twq_find_section(&pools->sections, name);
	if (section)
		memcpy(settings, section->extensions, extension->size);
	twq_unlock(&pools->lock);
	return section ? 0 : -ENOENT;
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
		section = twq_alloc(sizeof(*section) + 2 * pools->extension->size);
		if (!section)
			return twq_out_of_memory(error);
		twq_list_append(&pools->additions, &section->link);
	}
	section->line = scanner->line;
	section->change.config = pools->shared;
	memcpy(twq_draft_of(pools, section->extensions), twq_draft_of(pools, pools->extensions),
	       pools->extension->size);
	*result = section;
	return 0;
}

static int twq_check_section(struct twq_pools *pools, struct twq_section *section,
			     struct twq_error *error)
{
	int ret = twq_check_config(&section->change.config, error);

	if (!ret && pools->extension->check)
		ret = pools->extension->check(twq_draft_of(pools, section->extensions), error);
	return twq_at_line(ret, section->line, error);
}

static int twq_read_sections(struct twq_pools *pools, const char *text, struct twq_error *error)
{
	struct twq_target extension = { .table = pools->extension->table,
					.settings = twq_draft_of(pools, pools->extensions) };
	struct twq_target target = { .table = &twq_pool_table,
				     .settings = &pools->shared,
				     .next = &extension };
	struct twq_scanner scanner;
	int ret;

	pools->shared = pools->base;
	memcpy(extension.settings, pools->extensions, pools->extension->size);
	ret = twq_scan_begin(&scanner, text, &target, error);
	scanner.has_sections = true;
	ret = ret ?: twq_scan_settings(&scanner, error);
	if (!ret && !*scanner.next)
		return twq_invalid(error, "there is no [name] section");
	while (!ret && *scanner.next) {
		struct twq_section *section = NULL;

		ret = twq_open_section(pools, &scanner, &section, error);
		if (ret)
			return twq_at_line(ret, scanner.line, error);
		target.settings = &section->change.config;
		extension.settings = twq_draft_of(pools, section->extensions);
		ret = twq_scan_settings(&scanner, error) ?:
							   twq_check_section(pools, section, error);
	}
	return ret;
}

static int twq_create_additions(struct twq_pools *pools, struct twq_error *error)
{
	twq_for_each(link, &pools->additions) {
		struct twq_section *section = twq_section_of_link(link);
		int ret = twq_pool_create(&section->change.config, &section->pool, error);

		if (ret)
			return twq_at_line(ret, section->line, error);
	}
	return 0;
}

/* Changes each pool that the text names and that was there before, or none. */
static int twq_change_sections(struct twq_pools *pools, struct twq_error *error)
{
	int ret = 0;

	twq_mutex_lock(&twq_settings_mutex);
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (!ret && section->line)
			ret = twq_at_line(
				twq_prepare_change(section->pool, &section->change, error),
				section->line, error);
	}
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (!ret && section->line)
			twq_make_change(section->pool, &section->change);
	}
	twq_mutex_unlock(&twq_settings_mutex);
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
	if (succeeded)
		twq_list_splice(&pools->sections, &pools->additions);
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (succeeded && section->line)
			memcpy(section->extensions, twq_draft_of(pools, section->extensions),
			       pools->extension->size);
	}
	twq_unlock(&pools->lock);
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		if (succeeded && section->line)
			twq_follow_config(section->pool);
		twq_storage_free(&section->change.storage);
		section->line = 0;
	}
	twq_discard_sections(&pools->additions);
}

int twq_pools_load(struct twq_pools *pools, const char *text, struct twq_error *error)
{
	int ret;

	twq_mutex_lock(&pools->loading);
	ret = twq_read_sections(pools, text, error) ?: twq_create_additions(pools, error);
	ret = ret ?: twq_change_sections(pools, error);
	twq_conclude_load(pools, !ret);
	twq_mutex_unlock(&pools->loading);
	return ret;
}

/*
 * While a set is being destroyed, its pools take what their siblings submit. Each hand-over leaves
 * its target one hop fewer than its source has, so pools that feed each other for ever are cut off.
 */
static bool twq_is_from_sibling(struct twq_exemption *exemption, struct twq_pool *pool)
{
	struct twq_section *section = container_of(exemption, struct twq_section, exemption);
	struct twq_pool *source = twq_current_pool();

	twq_for_each(link, &section->pools->sections) {
		struct twq_section *sibling = twq_section_of_link(link);
		unsigned int hops;

		if (sibling->pool != source || source == pool)
			continue;
		hops = twq_load(&sibling->hops);
		if (hops)
			twq_store(&section->hops, min(section->hops, hops - 1));
		return hops;
	}
	return false;
}

/* Returns how many tasks @pool has ever taken, and adds those that are pending to @pending. */
static uint64_t twq_count_tasks(struct twq_pool *pool, unsigned int *pending)
{
	struct twq_stats stats;

	twq_pool_stats(pool, &stats);
	*pending += stats.pending;
	return stats.submitted;
}

static void twq_exempt_siblings(struct twq_pools *pools)
{
	unsigned int pending = 0;

	twq_for_each(link, &pools->sections)
		twq_count_tasks(twq_section_of_link(link)->pool, &pending);
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);

		section->exemption.applies = twq_is_from_sibling;
		section->pools = pools;
		/* Enough for a chain through every pool, and for each task to get an answer. */
		twq_store(&section->hops, TWQ_MAX_SECTIONS + 2 * pending);
		twq_lock_pool(section->pool);
		/* It must not terminate while work may yet come. */
		twq_add_hold(section->pool);
		twq_layers_of(section->pool)->exemption = &section->exemption;
		twq_unlock_pool(section->pool);
	}
}

/* Waits until each pool has been idle in turn. Returns how many tasks they have ever taken. */
static uint64_t twq_await_siblings(struct twq_pools *pools)
{
	unsigned int pending = 0;
	uint64_t submitted = 0;

	twq_for_each(link, &pools->sections) {
		struct twq_pool *pool = twq_section_of_link(link)->pool;
		struct twq_wait wait;

		do {
			wait = (struct twq_wait){ .deadline = TWQ_FOREVER };
			twq_for_each(other, &pools->sections) {
				struct twq_section *section = twq_section_of_link(other);

				if (twq_has_passed(section->grace_end)) {
					twq_shutdown_now(section->pool, NULL, NULL);
					section->grace_end = TWQ_FOREVER;
				}
				wait.deadline = min(wait.deadline, section->grace_end);
			}
		} while (twq_await_idle(pool, &wait));
		submitted += twq_count_tasks(pool, &pending);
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
	twq_exempt_siblings(pools);
	twq_for_each(link, &pools->sections)
		twq_section_of_link(link)->grace_end =
			twq_begin_destroy(twq_section_of_link(link)->pool);
	do {
		before = submitted;
		submitted = twq_await_siblings(pools);
	} while (submitted != before);
	/* A pool's last hooks may still look up the others, so none is freed before all have ended. */
	twq_for_each(link, &pools->sections) {
		struct twq_section *section = twq_section_of_link(link);
		struct twq_deferred later;

		twq_pool_get(section->pool);
		twq_begin_again(section->pool, &later);
		twq_layers_of(section->pool)->exemption = NULL;
		twq_commit(section->pool, &later);
		twq_finish_destroy(section->pool, section->grace_end);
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
