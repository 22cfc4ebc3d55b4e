/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Assertions for every C test. A failed one ends the case, which KUnit can do only from the
 * case's own thread, so the shared cases use them only there. They need `rig` in scope.
 */
#ifndef TWQ_SELFTESTS_CHECK_H
#define TWQ_SELFTESTS_CHECK_H

#include <twq/twq.h>

/* Only a broken pool takes this long; a slow emulator does not. */
#define PATIENCE (60 * TWQ_SEC)

struct rig;

/* The harness's side. */
static __printf(4, 5) void rig_fail(struct rig *rig, const char *file, int line, const char *format,
				    ...);
static inline int64_t now_ns(void);
static inline void pause_us(unsigned int microseconds);

#define FAIL_CASE(...) rig_fail(rig, __FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL_CASE("%s is false", #condition))

static inline void check_between(struct rig *rig, const char *file, int line, const char *text,
				 long long seen, long long low, long long high)
{
	if (low == high && seen != low)
		rig_fail(rig, file, line, "%s is %lld, not %lld", text, seen, low);
	else if (seen < low || seen > high)
		rig_fail(rig, file, line, "%s is %lld, not %lld to %lld", text, seen, low, high);
}

static inline void check_equal(struct rig *rig, const char *file, int line, const char *text,
			       long long seen, long long expected)
{
	check_between(rig, file, line, text, seen, expected, expected);
}

static inline void check_contains(struct rig *rig, const char *file, int line, const char *text,
				  const char *part)
{
	if (!strstr(text, part))
		rig_fail(rig, file, line, "'%s' lacks '%s'", text, part);
}

#define CHECK_EQ(seen, expected) check_equal(rig, __FILE__, __LINE__, #seen, seen, expected)
#define CHECK_BETWEEN(seen, low, high) \
	check_between(rig, __FILE__, __LINE__, #seen, seen, low, high)
#define CHECK_CONTAINS(text, part) check_contains(rig, __FILE__, __LINE__, text, part)

static inline void keep_waiting(struct rig *rig, const char *file, int line, const char *text,
				int64_t since)
{
	if (now_ns() - since > PATIENCE)
		rig_fail(rig, file, line, "%s never came", text);
	pause_us(50);
}

#define WAIT_FOR(condition)                                                       \
	({                                                                        \
		for (int64_t since = now_ns(); !(condition);)                     \
			keep_waiting(rig, __FILE__, __LINE__, #condition, since); \
	})

#endif
