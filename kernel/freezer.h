/* SPDX-License-Identifier: GPL-2.0 OR MIT */
#ifndef TWQ_KERNEL_FREEZER_H
#define TWQ_KERNEL_FREEZER_H

int twq_freezer_init(void);
void twq_freezer_exit(void);

#endif
