// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Hashing in a userspace pool: I/O tasks read, and each read's continuation hashes. */
#include <errno.h>
#include <fcntl.h>
#include <openssl/evp.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include <twq/io.h>

#include "hasher.h"
#include "message.h"

#define CHUNK ((size_t)128 * 1024)

/* One file's progress. A chunk is read into one buffer while the other is hashed. */
struct stream {
	struct twq_io io;
	struct file_sum *file;
	EVP_MD_CTX *hash;
	int64_t offset;
	size_t asked; /* of the read under way */
	atomic_int awaited; /* of that read and that hashing; the last to end carries on */
	int filling;
	struct stream *next; /* among the spares, or those that have ended */
	unsigned char buffer[2][CHUNK];
};

static struct twq_pool *pool;
static EVP_MD *sha256;
static struct stream *spares;
static struct stream *_Atomic ended;
static int uncollected;
/* The collector is woken once this many more have ended, rather than for each. */
static atomic_int wake_after;
static sem_t collector;
static atomic_uint_least64_t total_bytes;

static void continue_stream(struct twq_task *task);

static int read_chunk(struct stream *stream)
{
	const struct found *found = &stream->file->found;
	bool positioned = S_ISREG(found->status.st_mode) && !found->is_stdin;

	/* A small read need not go through the ring. The extra byte shows that the file has grown. */
	stream->asked = CHUNK;
	if (positioned && !stream->offset && found->status.st_size &&
	    found->status.st_size < (off_t)CHUNK)
		stream->asked = found->status.st_size + 1;
	twq_io_prep_read(&stream->io, found->fd, stream->buffer[stream->filling], stream->asked,
			 positioned ? stream->offset : TWQ_IO_CURRENT);
	stream->io.task.done = continue_stream;
	return twq_submit(pool, &stream->io.task);
}

/* Spares a small file a second read. Files in /proc and /sys do not have the size they claim. */
static bool reached_end(const struct stream *stream, long count)
{
	const struct stat *status = &stream->file->found.status;

	return !count || (S_ISREG(status->st_mode) && (size_t)count < stream->asked &&
			  stream->offset == status->st_size);
}

/* Returns 1 if another read is under way, 0 at the end, or an error. */
static long hash_chunk(struct stream *stream)
{
	const unsigned char *chunk = stream->buffer[stream->filling];
	long count = twq_task_result(&stream->io.task);
	bool more;

	if (count < 0) {
		stream->file->dropped = twq_task_state(&stream->io.task) == TWQ_TASK_DISCARDED;
		return stream->file->dropped ? 0 : count;
	}
	stream->offset += count;
	more = !reached_end(stream, count);
	if (more) {
		int ret;

		stream->filling ^= 1;
		stream->awaited = 2;
		ret = read_chunk(stream);
		if (ret < 0)
			return ret;
	}
	total_bytes += count;
	if (!EVP_DigestUpdate(stream->hash, chunk, count) ||
	    (!more && !EVP_DigestFinal_ex(stream->hash, stream->file->digest, NULL)))
		stream->file->found.error = EIO;
	return more;
}

static void continue_stream(struct twq_task *task)
{
	struct stream *stream = container_of(task, struct stream, io.task);
	long ret;

	do {
		if (--stream->awaited)
			return;
		ret = hash_chunk(stream);
	} while (ret > 0);
	if (ret)
		stream->file->found.error = (int)-ret;
	stream->next = ended;
	while (!atomic_compare_exchange_weak(&ended, &stream->next, stream))
		;
	if (!--wake_after)
		sem_post(&collector);
}

static void spare(struct stream *stream)
{
	stream->next = spares;
	spares = stream;
}

static int user_start(struct file_sum *file)
{
	struct stream *stream = spares ?: calloc(1, sizeof(*stream));
	int ret = -ENOMEM;

	if (!stream)
		return ret;
	spares = stream->next;
	if (!stream->hash)
		stream->hash = EVP_MD_CTX_new();
	stream->file = file;
	stream->offset = 0;
	stream->awaited = 1;
	stream->filling = 0;
	if (stream->hash && EVP_DigestInit_ex(stream->hash, sha256, NULL))
		ret = read_chunk(stream);
	if (ret < 0)
		spare(stream);
	else
		uncollected++;
	return min(ret, 0);
}

static int user_collect(struct file_sum **files, int timeout_ms)
{
	int64_t deadline = twq_clock() + timeout_ms * TWQ_MSEC;
	int count = 0;

	wake_after = (uncollected + 1) / 2;
	if (!ended)
		sem_clockwait(&collector, CLOCK_MONOTONIC,
			      &(struct timespec){ deadline / TWQ_SEC, deadline % TWQ_SEC });
	for (struct stream *stream = atomic_exchange(&ended, NULL), *next; stream; stream = next) {
		next = stream->next;
		files[count++] = stream->file;
		spare(stream);
	}
	uncollected -= count;
	return count;
}

static uint64_t user_bytes_hashed(void)
{
	return total_bytes;
}

static int user_open(const struct twq_config *config)
{
	struct twq_error error;
	int ret;

	sha256 = EVP_MD_fetch(NULL, "SHA256", NULL);
	if (!sha256) {
		complain("OpenSSL offers no SHA-256");
		return EXIT_FAILURE;
	}
	sem_init(&collector, 0, 0);
	ret = twq_pool_create(config, &pool, &error);
	if (ret) {
		complain("--pool: %s", error.message);
		return ret == -EINVAL ? EXIT_USAGE : EXIT_FAILURE;
	}
	/* The ring takes its descriptors before the files do. */
	twq_io_status(pool);
	return EXIT_SUCCESS;
}

static void user_close(void)
{
	struct file_sum *files[MAX_FILES_AT_ONCE];

	twq_shutdown_now(pool, NULL, NULL);
	twq_pool_destroy(pool);
	user_collect(files, 0);
	while (spares) {
		struct stream *stream = spares;

		spares = stream->next;
		EVP_MD_CTX_free(stream->hash);
		free(stream);
	}
	EVP_MD_free(sha256);
}

const struct hasher user_hasher = {
	.open = user_open,
	.start = user_start,
	.collect = user_collect,
	.bytes_hashed = user_bytes_hashed,
	.close = user_close,
};
