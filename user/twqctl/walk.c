// SPDX-License-Identifier: GPL-2.0 OR MIT
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "walk.h"

/*
 * A directory is sorted a page at a time, by reading it again for the names that
 * come next, so that its size does not decide how much memory that takes. Each page
 * is twice as large as the last, up to a limit, so that it is not read often.
 */
#define FIRST_PAGE_NAMES ((size_t)16384)
#define MOST_PAGE_NAMES (16 * FIRST_PAGE_NAMES)

/* A directory's name ends in '/', which sorts it where its files' paths belong. */
struct name {
	unsigned char type;
	char text[];
};

struct level {
	struct level *parent;
	DIR *directory;
	char *prefix;
	struct name **page;
	size_t page_names, count, next;
	bool is_last_page;
	char last_name[NAME_MAX + 2];
};

static void *need(void *memory)
{
	if (!memory)
		errx(EXIT_FAILURE, "out of memory");
	return memory;
}

static char *join(const char *first, const char *second)
{
	char *text;

	return need(asprintf(&text, "%s%s", first, second) < 0 ? NULL : text);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp((*(struct name *const *)a)->text, (*(struct name *const *)b)->text);
}

static void keep_first(struct level *level, size_t count)
{
	while (level->count > count)
		free(level->page[--level->count]);
}

static void sort_page(struct level *level)
{
	qsort(level->page, level->count, sizeof(struct name *), compare_names);
	if (level->count > level->page_names)
		level->is_last_page = false;
	keep_first(level, level->page_names);
}

static unsigned char type_of(DIR *directory, const struct dirent *entry)
{
	struct stat status;

	if (entry->d_type != DT_UNKNOWN)
		return entry->d_type;
	/* What cannot be examined will say why when it is opened. */
	if (fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW))
		return DT_REG;
	return IFTODT(status.st_mode);
}

static void consider(struct level *level, const struct dirent *entry)
{
	unsigned char type = type_of(level->directory, entry);
	struct name *name = need(malloc(sizeof(*name) + strlen(entry->d_name) + 2));

	name->type = type;
	stpcpy(stpcpy(name->text, entry->d_name), type == DT_DIR ? "/" : "");
	if (strcmp(name->text, level->last_name) <= 0 ||
	    (!level->is_last_page &&
	     strcmp(name->text, level->page[level->page_names - 1]->text) > 0)) {
		free(name);
		return;
	}
	level->page[level->count++] = name;
	if (level->count == 2 * level->page_names)
		sort_page(level);
}

/* Returns an errno if the listing broke off; the page then holds what came before. */
static int read_page(struct level *level)
{
	struct dirent *entry;
	int error;

	keep_first(level, 0);
	if (level->page_names < MOST_PAGE_NAMES)
		level->page_names = 2 * level->page_names ?: FIRST_PAGE_NAMES;
	level->page = need(reallocarray(level->page, 2 * level->page_names, sizeof(struct name *)));
	level->next = 0;
	level->is_last_page = true;
	rewinddir(level->directory);
	while (errno = 0, (entry = readdir(level->directory))) {
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			consider(level, entry);
	}
	error = errno;
	sort_page(level);
	if (level->count)
		snprintf(level->last_name, sizeof(level->last_name), "%s",
			 level->page[level->count - 1]->text);
	return error;
}

static void enter(struct walk *walk, struct found *found)
{
	struct level *level = need(calloc(1, sizeof(*level)));

	level->parent = walk->level;
	level->directory = need(fdopendir(found->fd));
	level->prefix = join(found->path, found->path[strlen(found->path) - 1] == '/' ? "" : "/");
	walk->level = level;
	free(found->path);
}

static void leave(struct walk *walk)
{
	struct level *level = walk->level;

	walk->level = level->parent;
	keep_first(level, 0);
	closedir(level->directory);
	free(level->page);
	free(level->prefix);
	free(level);
}

static void examine(struct found *found, int fd)
{
	if (fd >= 0 && !fstat(fd, &found->status)) {
		found->fd = fd;
		return;
	}
	found->error = errno;
	if (fd >= 0)
		close(fd);
}

static void visit_argument(const char *path, struct found *found)
{
	found->path = need(strdup(path));
	found->is_stdin = !strcmp(path, "-");
	examine(found, found->is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_NOCTTY));
}

static void visit_name(const struct level *level, struct name *name, struct found *found)
{
	/* With its slash, the open would follow a link that has taken the directory's place. */
	if (name->type == DT_DIR)
		name->text[strlen(name->text) - 1] = '\0';
	found->path = join(level->prefix, name->text);
	if (name->type == DT_REG || name->type == DT_DIR)
		examine(found, openat(dirfd(level->directory), name->text,
				      O_RDONLY | O_NOCTTY | O_NOFOLLOW));
	else
		found->skipped = name->type == DT_LNK ? "a symbolic link" : "not a regular file";
}

bool walk_next(struct walk *walk, struct found *found)
{
	for (;;) {
		struct level *level = walk->level;

		*found = (struct found){ .fd = -1 };
		if (!level) {
			if (!*walk->arguments)
				return false;
			visit_argument(*walk->arguments++, found);
		} else if (level->next < level->count) {
			visit_name(level, level->page[level->next++], found);
		} else if (level->is_last_page) {
			leave(walk);
			continue;
		} else {
			found->error = read_page(level);
			if (!found->error)
				continue;
			found->path = need(strdup(level->prefix));
		}
		if (found->fd < 0 || found->is_stdin || !S_ISDIR(found->status.st_mode))
			return true;
		enter(walk, found);
	}
}

void walk_abandon(struct walk *walk)
{
	while (walk->level)
		leave(walk);
}
