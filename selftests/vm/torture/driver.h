/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What twq_torture.ko and the torture program agree on. */
#ifndef TWQ_TORTURE_DRIVER_H
#define TWQ_TORTURE_DRIVER_H

#define DRIVER_MODULE "twq_torture"
#define DRIVER_POOL "twq.driver"
#define DRIVER_BRIEF_POOL "twq.brief"

/*
 * A job of this type leaves its argument in cell `argument % WITNESS_CELLS` and
 * returns what was there, so that the next one tells which jobs really ran.
 */
#define WITNESS_JOB "witness"
#define WITNESS_CELLS 4096

/* Each can follow any other, and between them they have every policy that needs no hook. */
static const char *const varied_settings[] = {
	"core=2 max=4 queue=3 policy=abort keepalive=0 growth=queue-first",
	"core=3 max=6 queue=40 policy=caller-runs growth=eager nice=0",
	"core=1 max=1 queue=1 policy=discard core-timeout=off",
	"core=0 max=2 queue=8 policy=discard-oldest keepalive=5ms",
	"core=1 max=1 queue=2 policy=spill:8,block histograms=on",
	"core=1 max=2 queue=1 policy=new-thread:2,abort histograms=off",
	"core=1 max=2 queue=0 policy=block keepalive=20us nice=1",
	"core=2 max=2 queue=2 policy=block:1ms,discard-oldest core-timeout=on",
};

#endif
