#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=dash
#
# bench.sh FOLDER ROUNDS
#
# In a guest: the throughput of build.sh's two dm-crypts on a RAM disk, taken in turns. Without a
# cipher, most of the time goes to the workqueue.
set -e
export DM_DISABLE_UDEV=1

drivers=$1 rounds=$2
size=$(blockdev --getsz /dev/ram0)
aes="aes-xts-plain64 000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

# measure KIND CIPHER: prints "LOAD KIND KiB/s" for each load.
measure() {
	insmod "$drivers/$1/dm-crypt.ko"
	dmsetup create crypt --table "0 $size crypt $2 0 /dev/ram0 0"
	fio --filename=/dev/mapper/crypt --direct=1 --ioengine=io_uring --time_based --runtime=700ms \
		--thread --stonewall --minimal \
		--name=4k-read-1 --rw=randread --bs=4k --iodepth=1 \
		--name=4k-read-32 --rw=randread --bs=4k --iodepth=32 \
		--name=4k-write-32 --rw=randwrite --bs=4k --iodepth=32 \
		--name=128k-write-8 --rw=write --bs=128k --iodepth=8 |
		awk -F';' -v cipher="${2%%[-_]*}" -v kind="$1" '{ print cipher "," $3, kind, $7 + $48 }'
	dmsetup remove crypt
	rmmod dm-crypt
}

dd if=/dev/zero of=/dev/ram0 bs=512 count="$size" status=none
order='linux twq'
for _ in $(seq "$rounds"); do
	for cipher in "$aes" 'cipher_null-ecb -'; do
		for kind in $order; do measure "$kind" "$cipher"; done
	done
	order="${order#* } ${order% *}"
done >/tmp/speeds
printf '%-24s %12s %12s %6s\n' 'cipher,load-depth' 'Linux, MiB/s' 'twq, MiB/s' ratio
sort -k1,2 -k3n /tmp/speeds | awk -v middle=$(((rounds + 1) / 2)) '
	++seen[$1 $2] != middle { next }
	$2 == "linux" { linux = $3; next }
	{ sub(/^cipher/, "null"); printf "%-24s %12.1f %12.1f %6.2f\n", $1, linux / 1024, $3 / 1024, $3 / linux }'
