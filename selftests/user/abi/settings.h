/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Settings that release 0.1.0 accepted, in every form that it knew, and what they meant. */

/* Each text is applied to settings that are all zero. */
static const struct {
	const char *text;
	struct twq_config means;
} old_texts[] = {
	/* As twq_config_format() wrote it. */
	{ "name=Web_1.a:b-c\ncore=2\nmax=8\nqueue=100\nkeepalive=90s\n"
	  "policy=report,block:1500ms,spill:9,new-thread:2\ngrowth=eager\ncore-timeout=on\n"
	  "ordered=on\ngrace=2h\nio=uring\nio-rings=3\nio-depth=7\nprestart=on\nhistograms=on\n"
	  "freezable=on\ntunable=on\nnice=-20\ncpus=0-3,8,64-65,1023\nstack=256k\n",
	  { .name = "Web_1.a:b-c",
	    .core = 2,
	    .max = 8,
	    .queue = 100,
	    .keepalive_ns = 90000000000,
	    .policy = { { TWQ_POLICY_REPORT, 0, 0 },
			{ TWQ_POLICY_BLOCK, 0, 1500000000 },
			{ TWQ_POLICY_SPILL, 9, 0 },
			{ TWQ_POLICY_NEW_THREAD, 2, 0 } },
	    .growth = TWQ_GROWTH_EAGER,
	    .core_timeout = true,
	    .ordered = true,
	    .grace_ns = 7200000000000,
	    .io = TWQ_IO_URING,
	    .io_rings = 3,
	    .io_depth = 7,
	    .prestart = true,
	    .histograms = true,
	    .freezable = true,
	    .tunable = true,
	    .nice = -20,
	    .cpus = { [0] = 0x10f, [1] = 3, [15] = 1ULL << 63 },
	    .stack_kib = 256 } },
	{ "\xef\xbb\xbf# a; core=9\r\nMAX\t=\t008#x\rIo_Depth =1\fio= Threads\vnice=+19 ",
	  { .max = 8, .io_depth = 1, .io = TWQ_IO_THREADS, .nice = 19 } },
	{ "name = core max = 2 # it's \"two\"", { .name = "core", .max = 2 } },
	{ "queue=unbounded growth=Queue_First",
	  { .queue = TWQ_UNBOUNDED, .growth = TWQ_GROWTH_QUEUE_FIRST } },
	{ "prestart=yes tunable=TRUE ordered=no freezable=false histograms=off",
	  { .prestart = true, .tunable = true } },
	{ "keepalive=0 grace=0.0 stack=0 cpus=all growth=auto io=auto", {} },
	{ "keepalive=1.5M grace=2min", { .keepalive_ns = 90000000000, .grace_ns = 120000000000 } },
	{ "keepalive=.5us grace=7.ns", { .keepalive_ns = 500, .grace_ns = 7 } },
	{ "keepalive=0.1ns grace=0s", { .keepalive_ns = 1 } },
	{ "keepalive=forever grace=99999999999999999999h",
	  { .keepalive_ns = TWQ_FOREVER, .grace_ns = TWQ_FOREVER } },
	{ "policy=custom,discard-oldest,caller_runs,abort",
	  { .policy = { { .kind = TWQ_POLICY_CUSTOM },
			{ .kind = TWQ_POLICY_DISCARD_OLDEST },
			{ .kind = TWQ_POLICY_CALLER_RUNS },
			{ .kind = TWQ_POLICY_ABORT } } } },
	{ "policy=spill,new-thread,block,discard",
	  { .policy = { { .kind = TWQ_POLICY_SPILL },
			{ .kind = TWQ_POLICY_NEW_THREAD },
			{ .kind = TWQ_POLICY_BLOCK },
			{ .kind = TWQ_POLICY_DISCARD } } } },
	{ "policy=block:forever", { .policy = { { TWQ_POLICY_BLOCK, 0, TWQ_FOREVER } } } },
	{ "stack=64kB", { .stack_kib = 64 } },
	{ "stack=64.1KiB", { .stack_kib = 65 } },
	{ "stack=1.5m", { .stack_kib = 1536 } },
	{ "stack=2MB", { .stack_kib = 2048 } },
	{ "stack=1024mib", { .stack_kib = 1048576 } },
};

/* Its pools are created, so it asks for nothing that needs a privilege or a certain machine. */
static const char old_file[] = "\xef\xbb\xbf# For every pool; a section may differ.\r\n"
			       "keepalive = 30s core=1\r\n"
			       "max = 4\r\n"
			       "\r\n"
			       "[web]\n"
			       "core = 2\n"
			       "max = 8  # at the peak\n"
			       "queue = 100\n"
			       "policy = report,block:1.5s\n"
			       "growth = eager\n"
			       "core-timeout = on\n"
			       "grace = 2min\n"
			       "io = threads\n"
			       "io-rings = 2\n"
			       "io-depth = 64\n"
			       "histograms = yes\n"
			       "freezable = off\n"
			       "tunable = true\n"
			       "nice = 19\n"
			       "cpus = all\n"
			       "stack = 1m\n"
			       "[ Mail.out ] max=1 ordered=on prestart=on keepalive=1h [plain]";

/* It is loaded over these settings. */
static const struct twq_config old_base = {
	.io_rings = 1,
	.io_depth = 256,
	.policy = { { .kind = TWQ_POLICY_ABORT } },
};

static const struct twq_config old_pools[] = {
	{ .name = "web",
	  .core = 2,
	  .max = 8,
	  .queue = 100,
	  .keepalive_ns = 30000000000,
	  .policy = { { TWQ_POLICY_REPORT, 0, 0 }, { TWQ_POLICY_BLOCK, 0, 1500000000 } },
	  .growth = TWQ_GROWTH_EAGER,
	  .core_timeout = true,
	  .grace_ns = 120000000000,
	  .io = TWQ_IO_THREADS,
	  .io_rings = 2,
	  .io_depth = 64,
	  .histograms = true,
	  .tunable = true,
	  .nice = 19,
	  .stack_kib = 1024 },
	{ .name = "Mail.out",
	  .core = 1,
	  .max = 1,
	  .keepalive_ns = 3600000000000,
	  .policy = { { .kind = TWQ_POLICY_ABORT } },
	  .ordered = true,
	  .io_rings = 1,
	  .io_depth = 256,
	  .prestart = true },
	{ .name = "plain",
	  .core = 1,
	  .max = 4,
	  .keepalive_ns = 30000000000,
	  .policy = { { .kind = TWQ_POLICY_ABORT } },
	  .io_rings = 1,
	  .io_depth = 256 },
};
