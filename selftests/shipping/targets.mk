# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for the tests of what twq ships.

.PHONY: shipping-ready check-shipping check-upgrade

shipping-ready: all module-6.12 needs-test needs-docs needs-deb needs-ship

check-shipping: shipping-ready ## test only the installs, the packages and the manual
	@status=0; for test in selftests/shipping/*_test.sh; do $$test || status=1; done; exit $$status

check-upgrade: $(BUILD)/twqctl needs-docs needs-deb needs-vm needs-upgrade
check-upgrade: ## install, upgrade and purge the packages in a throwaway Debian; needs root
	@selftests/shipping/upgrade.sh
