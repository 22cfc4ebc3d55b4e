// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The jobs that read an open file. */
#include <crypto/hash.h>
#include <linux/bvec.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/uio.h>

#include "dev/error.h"
#include "dev/file_jobs.h"
#include "port/memory.h"

#define TWQ_CHUNK_PAGES DIV_ROUND_UP(SZ_32K, PAGE_SIZE)

/* Only these kinds end by themselves, and cannot hold a reference to /dev/twq in turn. */
static int twq_check_file(struct file *file, struct twq_error *error)
{
	umode_t mode = file_inode(file)->i_mode;

	if (!(file->f_mode & FMODE_READ))
		return twq_refuse(error, EBADF, "the descriptor is not open for reading");
	if (!S_ISREG(mode) && !S_ISBLK(mode))
		return twq_refuse(error, EINVAL, "not a regular file or a block device");
	/* Any other kind of read takes only an address in a process. */
	if (!file->f_op->read_iter || file->f_op->read)
		return twq_refuse(error, EOPNOTSUPP, "only a process can read this kind of file");
	return 0;
}

static int twq_file_prepare(struct twq_job *job, struct twq_error *error)
{
	struct file *file = job->request.arg <= INT_MAX ? fget(job->request.arg) : NULL;
	int ret;

	if (!file)
		return twq_refuse(error, EBADF, "descriptor %llu is not open", job->request.arg);
	ret = twq_check_file(file, error);
	if (ret) {
		fput(file);
		return ret;
	}
	/* A read can block for ever, and an unload would wait for it. */
	__module_get(THIS_MODULE);
	job->data = file;
	return 0;
}

static void twq_file_finish(struct twq_job *job)
{
	fput(job->data);
	module_put(THIS_MODULE);
}

/* It is made of pages, since a read with O_DIRECT takes no other kind of the kernel's memory. */
struct twq_chunk {
	struct bio_vec part[TWQ_CHUNK_PAGES];
	unsigned int count;
};

/* Where memory is short, one page will do. */
static bool twq_alloc_chunk(struct twq_chunk *chunk)
{
	for (chunk->count = 0; chunk->count < TWQ_CHUNK_PAGES; chunk->count++) {
		struct page *page = alloc_page(TWQ_GFP);

		if (!page)
			break;
		chunk->part[chunk->count] =
			(struct bio_vec){ .bv_page = page, .bv_len = PAGE_SIZE };
	}
	return chunk->count;
}

static void twq_free_chunk(struct twq_chunk *chunk)
{
	while (chunk->count)
		put_page(chunk->part[--chunk->count].bv_page);
}

static ssize_t twq_read_chunk(struct file *file, struct twq_chunk *chunk, s64 most, loff_t *offset)
{
	struct iov_iter target;

	iov_iter_bvec(&target, READ, chunk->part, chunk->count,
		      min_t(s64, most, chunk->count * PAGE_SIZE));
	return vfs_iter_read(file, &target, offset, 0);
}

static int twq_hash_chunk(struct shash_desc *hash, const struct twq_chunk *chunk, size_t length)
{
	int ret = 0;

	for (size_t done = 0; done < length && !ret; done += PAGE_SIZE)
		ret = crypto_shash_update(hash, page_address(chunk->part[done / PAGE_SIZE].bv_page),
					  min_t(size_t, length - done, PAGE_SIZE));
	return ret;
}

/* Reads at an offset of its own, so that the file's position stays. @hash may be NULL. */
static s64 twq_read_range(struct file *file, loff_t offset, s64 length, struct shash_desc *hash)
{
	const struct cred *own_credentials;
	struct twq_chunk chunk;
	s64 total = 0;
	ssize_t ret;

	if (!twq_alloc_chunk(&chunk))
		return -ENOMEM;
	/* A worker is root; the file must see whoever opened it. */
	own_credentials = override_creds(file->f_cred);
	do {
		ret = twq_should_stop() ? -EINTR :
					  twq_read_chunk(file, &chunk, length - total, &offset);
		/* After the last bytes of a file, O_DIRECT may object to the offset. */
		if (ret == -EINVAL && total && offset == i_size_read(file->f_mapping->host))
			ret = 0;
		if (ret <= 0)
			break;
		total += ret;
		ret = hash ? twq_hash_chunk(hash, &chunk, ret) : 0;
		cond_resched();
	} while (!ret && total < length);
	revert_creds(own_credentials);
	twq_free_chunk(&chunk);
	return ret ?: total;
}

static s64 twq_sha256_run(struct twq_job *job)
{
	struct crypto_shash *algorithm = crypto_alloc_shash("sha256", 0, 0);
	SHASH_DESC_ON_STACK(hash, algorithm);
	s64 result;

	if (IS_ERR(algorithm))
		return PTR_ERR(algorithm);
	hash->tfm = algorithm;
	result = crypto_shash_init(hash) ?: twq_read_range(job->data, 0, S64_MAX, hash);
	if (result >= 0)
		result = crypto_shash_final(hash, job->completion.digest) ?: result;
	crypto_free_shash(algorithm);
	return result;
}

static s64 twq_read_run(struct twq_job *job)
{
	u64 start = ktime_get_ns();
	s64 result = twq_read_range(job->data, job->request.offset, job->request.length, NULL);

	job->completion.duration_ns = ktime_get_ns() - start;
	return result;
}

const struct twq_job_ops twq_sha256_ops = {
	.name = "sha256",
	.prepare = twq_file_prepare,
	.run = twq_sha256_run,
	.finish = twq_file_finish,
};

const struct twq_job_ops twq_read_ops = {
	.name = "read",
	.prepare = twq_file_prepare,
	.run = twq_read_run,
	.finish = twq_file_finish,
};
