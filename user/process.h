/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The calls of <twq/user.h>. This is a header because it uses the core's insides. */
#ifndef TWQ_USER_PROCESS_H
#define TWQ_USER_PROCESS_H

#include <twq/core/core.h>
#include <twq/user.h>

int twq_signal_prepare(struct twq_pool *pool)
{
	return twq_with_hold(pool, twq_start_timer_thread);
}

int twq_signal_shutdown(struct twq_pool *pool, bool now)
{
	int saved = errno;
	bool is_heard = twq_request_closing(pool, now ? TWQ_STOP : TWQ_SHUTDOWN);

	errno = saved;
	return is_heard || !twq_is_running(pool) ? 0 : -EINVAL;
}

int twq_group_fd(struct twq_group *group)
{
	int fd;

	if (!(group->flags & TWQ_COLLECT))
		return -EINVAL;
	twq_lock_pool(group->pool);
	if (group->fd < 0)
		group->fd = eventfd(!!group->ended.length, EFD_CLOEXEC | EFD_NONBLOCK);
	fd = group->fd < 0 ? -errno : group->fd;
	twq_unlock_pool(group->pool);
	return fd;
}

int twq_pools_load_file(struct twq_pools *pools, const char *path, struct twq_error *error)
{
	char *text = calloc(1, TWQ_SETTINGS_MAX + 2);
	FILE *file = text ? fopen(path, "re") : NULL;
	size_t length = file ? fread(text, 1, TWQ_SETTINGS_MAX + 1, file) : 0;
	int ret = -errno;

	if (!file || ferror(file))
		twq_explain(error, "%.120s: %s", path, strerror(-ret));
	else if (strlen(text) != length)
		ret = twq_invalid(error, "%.120s: holds a NUL byte; save it as UTF-8", path);
	else
		ret = twq_pools_load(pools, text, error);
	if (file)
		fclose(file);
	free(text);
	return ret;
}

#endif
