/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The calls that can be made to fail. The linker sends the library's through these wrappers. */
#include <liburing.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>

/*
 * CALL(name, type, result on failure, errno, parameters, arguments). The library can only
 * repeat those of the second list, so they are never made to fail for good.
 */
/* clang-format off */
#define CALLS_FOR_RESOURCES(CALL) \
	CALL(malloc, void *, NULL, ENOMEM, (size_t size), (size)) \
	CALL(calloc, void *, NULL, ENOMEM, (size_t count, size_t size), (count, size)) \
	CALL(reallocarray, void *, NULL, ENOMEM, (void *old, size_t count, size_t size), \
	     (old, count, size)) \
	CALL(posix_memalign, int, ENOMEM, ENOMEM, (void **memory, size_t align, size_t size), \
	     (memory, align, size)) \
	CALL(mmap64, void *, MAP_FAILED, ENOMEM, \
	     (void *at, size_t size, int access, int flags, int fd, off_t offset), \
	     (at, size, access, flags, fd, offset)) \
	CALL(fopen64, FILE *, NULL, EMFILE, (const char *path, const char *mode), (path, mode)) \
	CALL(socket, int, -1, EMFILE, (int family, int type, int protocol), \
	     (family, type, protocol)) \
	CALL(eventfd, int, -1, EMFILE, (unsigned int count, int flags), (count, flags)) \
	CALL(epoll_create1, int, -1, EMFILE, (int flags), (flags)) \
	CALL(epoll_ctl, int, -1, ENOMEM, (int epoll, int verb, int fd, struct epoll_event *event), \
	     (epoll, verb, fd, event)) \
	CALL(timerfd_create, int, -1, EMFILE, (int clock, int flags), (clock, flags)) \
	CALL(io_uring_queue_init_params, int, -ENOMEM, ENOMEM, \
	     (unsigned int size, struct io_uring *ring, struct io_uring_params *params), \
	     (size, ring, params)) \
	CALL(io_uring_submit, int, -ENOMEM, ENOMEM, (struct io_uring *ring), (ring))

#define CALLS_TO_REPEAT(CALL) \
	CALL(epoll_wait, int, -1, EINTR, (int epoll, struct epoll_event *events, int most, int ms), \
	     (epoll, events, most, ms)) \
	CALL(io_uring_submit_and_get_events, int, -EAGAIN, EAGAIN, (struct io_uring *ring), (ring)) \
	CALL(io_uring_submit_and_wait, int, -EBUSY, EBUSY, \
	     (struct io_uring *ring, unsigned int count), (ring, count))

#define NUMBER_CALL(name, ...) CALL_##name,
#define NAME_CALL(name, ...) #name,

enum call {
	CALL_pthread_create, /* platform.h has its wrapper */
	CALLS_FOR_RESOURCES(NUMBER_CALL)
	ANY_RESOURCE,
	CALLS_TO_REPEAT(NUMBER_CALL)
	CALLS
};

static const char *const call_names[] = {
	"pthread_create",
	CALLS_FOR_RESOURCES(NAME_CALL)
	"any call for a resource",
	CALLS_TO_REPEAT(NAME_CALL)
};

static bool must_fail(enum call call);
int __real_munmap(void *at, size_t size);

#define WRAP_CALL(name, type, failure, error, parameters, arguments) \
	static const int name##_error = (error); \
	type __real_##name parameters; \
	type __wrap_##name parameters \
	{ \
		return must_fail(CALL_##name) ? (errno = name##_error, failure) : \
						__real_##name arguments; \
	}

CALLS_FOR_RESOURCES(WRAP_CALL)
CALLS_TO_REPEAT(WRAP_CALL)
/* clang-format on */
