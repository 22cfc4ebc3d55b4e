# SPDX-License-Identifier: GPL-2.0 OR MIT
# The top Makefile's targets for installing and packaging.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib

INSTALLER = DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' VERSION=$(VERSION) \
	SONAME=$(SONAME) BUILD=$(BUILD) MODULE_DIR='$(MODULE_DIR)' user/packaging/install.sh
TARBALL := $(BUILD)/twq-$(VERSION).tar.gz

.PHONY: install install-man install-kernel install-dkms uninstall dist deb

install: $(addprefix $(BUILD)/,libtwq.so libtwq.a twqctl) ## install libtwq and twqctl under PREFIX
	@$(INSTALLER) install user

install-man: man ## install the man pages
	@$(INSTALLER) install man

install-kernel: module ## install twq.ko, with the headers and symbol list that drivers need
	@$(INSTALLER) install kernel

install-dkms: ## install the module's source for DKMS, which looks under PREFIX=/usr
	@$(INSTALLER) install dkms

uninstall: ## remove what any of those four installed
	@$(INSTALLER) uninstall user man kernel dkms

# One commit always gives the same bytes.
dist: ## pack the files that git tracks as build/twq-VERSION.tar.gz
	@test -e .git || { echo "'make dist' needs a git checkout" >&2; exit 1; }
	$(call say,TAR,$(TARBALL)) mkdir -p $(BUILD) && git ls-files -z >$(BUILD)/dist-files && \
		tar -czf $(TARBALL) --transform='s|^|twq-$(VERSION)/|S' --owner=0 --group=0 \
		--numeric-owner --mode=u+w,go=rX --mtime="@$$(git log -1 --format=%ct)" \
		--null -T $(BUILD)/dist-files

deb: needs-user needs-docs needs-deb ## build Debian packages in build/deb
	$(call say,DEB,$(BUILD)/deb) user/packaging/deb.sh $(VERSION) $(BUILD)/deb
