// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Operators' pools: how they come and go, and what operators may do to other pools. */
#include <linux/slab.h>
#include <linux/string.h>

#include "station.h"

/* Never held while a pool is created or destroyed, since that waits for debugfs handlers. */
static DEFINE_MUTEX(twq_stations_mutex);
static LIST_HEAD(twq_stations);
static atomic_t twq_station_count;

static void twq_station_free(struct kref *references)
{
	struct twq_station *station = container_of(references, struct twq_station, references);

	twq_pool_unpin(station->pool);
	kvfree(station);
	atomic_dec(&twq_station_count);
}

void twq_station_put(struct twq_station *station)
{
	kref_put(&station->references, twq_station_free);
}

/* A job may block for ever on a network or FUSE file, so no process waits in here. */
static void twq_station_destroy_work(struct work_struct *work)
{
	struct twq_station *station = container_of(work, struct twq_station, destroy_work);

	twq_pool_destroy(station->pool);
	mutex_lock(&twq_stations_mutex);
	list_del(&station->link);
	mutex_unlock(&twq_stations_mutex);
	complete_all(&station->destroyed);
	twq_station_put(station);
}

/* Begins it; station->destroyed tells when it is over. It may be called again, to add @now. */
void twq_station_destroy(struct twq_station *station, bool now)
{
	bool first;

	if (now)
		twq_shutdown_now(station->pool, NULL, NULL);
	else
		twq_shutdown(station->pool);
	spin_lock(&station->lock);
	first = !station->dying;
	WRITE_ONCE(station->dying, true);
	spin_unlock(&station->lock);
	wake_up_all(&station->holders);
	if (first)
		queue_work(twq_destroys, &station->destroy_work);
}

/*
 * Jobs nearly always return at once, and then the pool's name and the module
 * are free on return. But a read from a network or FUSE file can block for
 * ever, and must not take the calling process with it.
 */
void twq_station_abandon(struct twq_station *station)
{
	twq_station_destroy(station, true);
	wait_for_completion_timeout(&station->destroyed, HZ);
}

static int twq_station_make_pool(struct twq_station *station, const char *settings, bool persistent,
				 struct twq_error *error)
{
	struct twq_config config = twq_config_default();
	int ret = twq_config_parse(&config, settings, error);

	if (ret)
		return ret;
	if (persistent && !config.name[0])
		return twq_refuse(error, EINVAL, "name: a pool that is to stay needs one");
	if (!atomic_add_unless(&twq_station_count, 1, TWQ_IOC_MAX_POOLS))
		return twq_refuse(error, ENOSPC, "over the limit of %d pools", TWQ_IOC_MAX_POOLS);
	config.hooks.context = &twq_stations;
	ret = twq_pool_create(&config, &station->pool, error);
	if (ret)
		atomic_dec(&twq_station_count);
	return ret;
}

struct twq_station *twq_station_create(const char *settings, bool persistent,
				       struct twq_error *error)
{
	struct twq_station *station = kvzalloc(sizeof(*station), TWQ_GFP);
	int ret;

	if (!station)
		return ERR_PTR(twq_refuse(error, ENOMEM, "out of memory"));
	ret = twq_station_make_pool(station, settings, persistent, error);
	if (ret) {
		kvfree(station);
		return ERR_PTR(ret);
	}
	twq_pool_pin(station->pool);
	kref_init(&station->references);
	kref_get(&station->references);
	spin_lock_init(&station->lock);
	init_waitqueue_head(&station->holders);
	INIT_WORK(&station->destroy_work, twq_station_destroy_work);
	init_completion(&station->destroyed);
	twq_client_init(&station->nobody);
	station->nobody.station = station;
	station->nobody.closed = true;
	mutex_lock(&twq_stations_mutex);
	list_add_tail(&station->link, &twq_stations);
	mutex_unlock(&twq_stations_mutex);
	return station;
}

struct twq_station *twq_station_of(struct twq_pool *pool)
{
	struct twq_station *station, *found = NULL;

	mutex_lock(&twq_stations_mutex);
	list_for_each_entry(station, &twq_stations, link) {
		if (station->pool == pool) {
			kref_get(&station->references);
			found = station;
		}
	}
	mutex_unlock(&twq_stations_mutex);
	return found;
}

/* The pool itself is marked, since it can be reached before its station is listed, and after. */
bool twq_is_operators(struct twq_pool *pool)
{
	return twq_pool_context(pool) == &twq_stations;
}

char *twq_copy_settings(const char __user *user, size_t length, struct twq_error *error)
{
	char *text;

	if (length > TWQ_SETTINGS_MAX)
		return ERR_PTR(twq_refuse(error, E2BIG,
					  "the settings text is over the limit of %d bytes",
					  TWQ_SETTINGS_MAX));
	text = memdup_user_nul(user, length);
	if (IS_ERR(text))
		return ERR_PTR(twq_refuse(error, -PTR_ERR(text), "cannot copy the settings text"));
	if (strlen(text) == length)
		return text;
	kfree(text);
	return ERR_PTR(twq_refuse(error, EINVAL, "the settings text holds a NUL byte"));
}

/* How much work a driver's pool does may be an operator's business; what its tasks rely on is not. */
static noinline int twq_check_tuning(struct twq_pool *pool, const char *settings,
				     struct twq_error *error)
{
	struct twq_config old, new;
	int ret;

	twq_pool_config(pool, &old);
	if (!old.tunable)
		return twq_refuse(error, EPERM, "the pool is a driver's, and not tunable");
	new = old;
	ret = twq_config_parse(&new, settings, error);
	if (!ret &&
	    (new.ordered != old.ordered || new.freezable != old.freezable || !new.tunable ||
	     new.grace_ns != old.grace_ns || memcmp(new.policy, old.policy, sizeof(old.policy))))
		return twq_refuse(
			error, EPERM,
			"only its driver may set policy, ordered, freezable, grace or tunable");
	return ret;
}

int twq_operator_set(struct twq_pool *pool, const char *settings, struct twq_error *error)
{
	int ret = twq_is_operators(pool) ? 0 : twq_check_tuning(pool, settings, error);

	return ret ?: twq_pool_set(pool, settings, error);
}

/* The module parameter: settings for each pool, with ';' between. */
int twq_stations_declare(const char *declarations)
{
	char *copy = kstrdup(declarations, GFP_KERNEL), *rest = copy;
	int ret = copy ? 0 : -ENOMEM;

	for (int number = 1; rest && !ret; number++) {
		char *settings = strim(strsep(&rest, ";"));
		struct twq_station *station;
		struct twq_error error;

		if (!*settings)
			continue;
		station = twq_station_create(settings, true, &error);
		ret = PTR_ERR_OR_ZERO(station);
		if (ret)
			pr_err("twq: pools: number %d: %s\n", number, error.message);
		else
			twq_station_put(station);
	}
	kfree(copy);
	return ret;
}

/* No file is open and no job reads one, so all that is left heeds a stop. */
void twq_stations_exit(void)
{
	struct twq_station *station;

	mutex_lock(&twq_stations_mutex);
	list_for_each_entry(station, &twq_stations, link)
		twq_station_destroy(station, true);
	mutex_unlock(&twq_stations_mutex);
}
