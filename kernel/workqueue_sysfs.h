/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* /sys/module/twq/workqueues, which has a folder for each queue that was made with WQ_SYSFS. */
#ifndef TWQ_KERNEL_WORKQUEUE_SYSFS_H
#define TWQ_KERNEL_WORKQUEUE_SYSFS_H

#include <linux/kobject.h>
#include <linux/module.h>

#include <twq/core/core.h>

struct twq_workqueue_folder {
	struct kobject kobject;
	struct twq_workqueue_struct *wq;
};

static struct kset *twq_workqueue_folders;
/* Keeps a name free between looking for it and taking it. */
static DEFINE_MUTEX(twq_workqueue_folders_mutex);

static struct twq_workqueue_struct *twq_workqueue_of_folder(struct kobject *kobject)
{
	return container_of(kobject, struct twq_workqueue_folder, kobject)->wq;
}

static ssize_t max_active_show(struct kobject *kobject, struct kobj_attribute *attribute,
			       char *text)
{
	return sysfs_emit(text, "%u\n", READ_ONCE(twq_workqueue_of_folder(kobject)->max_active));
}

static ssize_t max_active_store(struct kobject *kobject, struct kobj_attribute *attribute,
				const char *text, size_t length)
{
	struct twq_workqueue_struct *wq = twq_workqueue_of_folder(kobject);
	int value;

	if (twq_has_fixed_limit(wq))
		return -EPERM;
	if (kstrtoint(text, 10, &value) || value < 1 || value > TWQ_WQ_MAX_ACTIVE)
		return -EINVAL;
	twq_workqueue_set_max_active(wq, value);
	return length;
}

static ssize_t stats_show(struct kobject *kobject, struct kobj_attribute *attribute, char *text)
{
	struct twq_workqueue_counts counts;

	twq_workqueue_stats(twq_workqueue_of_folder(kobject), &counts);
	return sysfs_emit(text,
			  "delayed=%llu\nwaiting=%llu\nactive=%llu\nqueued=%llu\ncompleted=%llu\n"
			  "cancelled=%llu\nrejected=%llu\nrescued=%llu\n",
			  counts.delayed, counts.waiting, counts.active, counts.queued,
			  counts.completed, counts.cancelled, counts.rejected, counts.rescued);
}

static struct kobj_attribute twq_max_active_attribute = __ATTR_RW(max_active);
static struct kobj_attribute twq_stats_attribute = __ATTR_RO(stats);

static struct attribute *twq_workqueue_attrs[] = {
	&twq_max_active_attribute.attr,
	&twq_stats_attribute.attr,
	NULL,
};
ATTRIBUTE_GROUPS(twq_workqueue);

static void twq_release_workqueue_folder(struct kobject *kobject)
{
	kfree(container_of(kobject, struct twq_workqueue_folder, kobject));
}

static const struct kobj_type twq_workqueue_folder_type = {
	.release = twq_release_workqueue_folder,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = twq_workqueue_groups,
};

static bool twq_folder_name_is_free(const char *name)
{
	/* Unlike the kset, the directory has an index by name. */
	struct kernfs_node *other = sysfs_get_dirent(twq_workqueue_folders->kobj.sd, name);

	sysfs_put(other);
	return !other && name[strspn(name, ".")];
}

/* Names need not be unique, so one that is taken gets a number. Returns NULL for want of memory. */
static struct kobject *twq_workqueue_sysfs_add(struct twq_workqueue_struct *wq)
{
	struct twq_workqueue_folder *folder = kzalloc(sizeof(*folder), GFP_KERNEL);
	char name[TWQ_NAME_SIZE + 12];
	int length, ret;

	if (!folder)
		return NULL;
	folder->wq = wq;
	folder->kobject.kset = twq_workqueue_folders;
	length = strscpy(name, wq->name, sizeof(name));
	strreplace(name, '/', '!');
	mutex_lock(&twq_workqueue_folders_mutex);
	for (unsigned int number = 2; !twq_folder_name_is_free(name); number++)
		snprintf(name + length, sizeof(name) - length, "#%u", number);
	ret = kobject_init_and_add(&folder->kobject, &twq_workqueue_folder_type, NULL, "%s", name);
	mutex_unlock(&twq_workqueue_folders_mutex);
	if (!ret)
		return &folder->kobject;
	kobject_put(&folder->kobject);
	return NULL;
}

/* When this returns, nobody is in the files of @folder, which may be NULL. */
static void twq_workqueue_sysfs_remove(struct kobject *folder)
{
	kobject_del(folder);
	kobject_put(folder);
}

static int twq_workqueue_sysfs_init(void)
{
	twq_workqueue_folders = kset_create_and_add("workqueues", NULL, &THIS_MODULE->mkobj.kobj);
	return twq_workqueue_folders ? 0 : -ENOMEM;
}

static void twq_workqueue_sysfs_exit(void)
{
	kset_unregister(twq_workqueue_folders);
}

#endif
