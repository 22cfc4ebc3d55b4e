/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Loading a text into a set of pools: all of it, or none. */
#ifndef TWQ_CORE_POOLFILE_LOAD_H
#define TWQ_CORE_POOLFILE_LOAD_H

#include <twq/core/poolfile/set.h>
#include <twq/core/settings/pool.h>
#include <twq/core/setup/create.h>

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
	return twq_read_name(NULL, word, name, error) ?: twq_check_semicolon(*scanner, error);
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

#endif
