// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The memory of a client, which can outlast its file. */
#include <linux/slab.h>

#include "dev/client.h"

struct twq_client *twq_client_create(void)
{
	struct twq_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return NULL;
	mutex_init(&client->mutex);
	INIT_LIST_HEAD(&client->pending);
	INIT_LIST_HEAD(&client->ended);
	init_waitqueue_head(&client->readers);
	return client;
}

void twq_client_free(struct twq_client *client)
{
	struct twq_device_pool *dpool = client->dpool;

	kfree(client);
	if (dpool)
		twq_device_pool_put(dpool);
}
