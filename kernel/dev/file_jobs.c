// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The jobs that read an open file. */
#include <crypto/hash.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "dev/error.h"
#include "dev/file_jobs.h"
#include "port/memory.h"

#define TWQ_CHUNK SZ_32K

/* Only these kinds end by themselves, and cannot hold a reference to /dev/twq in turn. */
static int twq_check_file(struct file *file, struct twq_error *error)
{
	umode_t mode = file_inode(file)->i_mode;

	if (!(file->f_mode & FMODE_READ))
		return twq_refuse(error, EBADF, "the descriptor is not open for reading");
	if (!S_ISREG(mode) && !S_ISBLK(mode))
		return twq_refuse(error, EINVAL, "not a regular file or a block device");
	if (file->f_flags & O_DIRECT)
		return twq_refuse(error, EINVAL, "the descriptor is open with O_DIRECT");
	/* kernel_read() takes nothing else, and logs a warning for each try. */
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

/* Reads at an offset of its own, so that the file's position stays. @hash may be NULL. */
static s64 twq_read_range(struct file *file, loff_t offset, s64 length, struct shash_desc *hash)
{
	u8 *chunk = kvmalloc(TWQ_CHUNK, TWQ_GFP);
	const struct cred *own_credentials;
	s64 total = 0;
	ssize_t ret;

	if (!chunk)
		return -ENOMEM;
	/* A worker is root; the file must see whoever opened it. */
	own_credentials = override_creds(file->f_cred);
	do {
		ret = twq_should_stop() ?
			      -EINTR :
			      kernel_read(file, chunk, min_t(s64, length - total, TWQ_CHUNK),
					  &offset);
		if (ret <= 0)
			break;
		total += ret;
		ret = hash ? crypto_shash_update(hash, chunk, ret) : 0;
		cond_resched();
	} while (!ret && total < length);
	revert_creds(own_credentials);
	kvfree(chunk);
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
