// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The job that hashes an open file. */
#include <crypto/hash.h>
#include <linux/cred.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "client.h"

#define TWQ_HASH_CHUNK SZ_32K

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

static int twq_sha256_prepare(struct twq_job *job, struct twq_error *error)
{
	struct file *file = job->arg <= INT_MAX ? fget(job->arg) : NULL;
	int ret;

	if (!file)
		return twq_refuse(error, EBADF, "descriptor %llu is not open", job->arg);
	ret = twq_check_file(file, error);
	if (ret)
		fput(file);
	else
		job->data = file;
	return ret;
}

static void twq_sha256_finish(struct twq_job *job)
{
	fput(job->data);
}

/* Reads at an offset of its own, so that the caller's file position stays as it is. */
static s64 twq_hash_file(struct file *file, struct crypto_shash *algorithm, u8 *chunk, u8 *digest)
{
	SHASH_DESC_ON_STACK(hash, algorithm);
	loff_t offset = 0;
	int ret;

	hash->tfm = algorithm;
	ret = crypto_shash_init(hash);
	while (!ret) {
		ssize_t count = kernel_read(file, chunk, TWQ_HASH_CHUNK, &offset);

		if (count < 0)
			return count;
		if (!count)
			return crypto_shash_final(hash, digest) ?: offset;
		ret = twq_should_stop() ? -EINTR : crypto_shash_update(hash, chunk, count);
		cond_resched();
	}
	return ret;
}

static s64 twq_sha256_run(struct twq_job *job)
{
	struct crypto_shash *algorithm = crypto_alloc_shash("sha256", 0, 0);
	struct file *file = job->data;
	const struct cred *own_credentials;
	s64 result = -ENOMEM;
	u8 *chunk;

	if (IS_ERR(algorithm))
		return PTR_ERR(algorithm);
	chunk = kvmalloc(TWQ_HASH_CHUNK, GFP_KERNEL_ACCOUNT);
	if (chunk) {
		/* A worker is root; the file must see whoever opened it. */
		own_credentials = override_creds(file->f_cred);
		result = twq_hash_file(file, algorithm, chunk, job->completion.digest);
		revert_creds(own_credentials);
	}
	kvfree(chunk);
	crypto_free_shash(algorithm);
	return result;
}

const struct twq_job_ops twq_sha256_ops = {
	.prepare = twq_sha256_prepare,
	.run = twq_sha256_run,
	.finish = twq_sha256_finish,
};
