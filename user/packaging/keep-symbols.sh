#!/bin/sh
# SPDX-License-Identifier: GPL-2.0 OR MIT
#
# keep-symbols.sh FOLDER
#
# Drivers link against the module's symbol list, which DKMS would delete with its build folder.
exec cp Module.symvers "$1"
