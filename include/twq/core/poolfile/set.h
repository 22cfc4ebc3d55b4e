/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Sets of pools, each declared by a "[name]" section. */
#ifndef TWQ_CORE_POOLFILE_SET_H
#define TWQ_CORE_POOLFILE_SET_H

#include <twq/core/settings/key.h>
#include <twq/core/setup/change.h>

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

#endif
