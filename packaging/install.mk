# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#
# These targets install and remove rdmakperf, and build the man pages, the tarball and the
# Debian and RPM packages.

UNITDIR ?= $(PREFIX)/lib/systemd/system

# The CLI also runs under these names. Their directory is not in the default PATH.
ALIASES := perf_test $(foreach op,send write read atomic,ib_$(op)_lat ib_$(op)_bw)
# usage.md is rdmakperf(1), and the developers' pages are not installed.
MAN7_PAGES := $(filter-out usage development lab protocol, \
	$(sort $(basename $(notdir $(wildcard Documentation/*.md)))))
MAN7 := $(MAN7_PAGES:%=rdmakperf-%.7)
PLANS := $(wildcard plans/*)
PICTURES := $(wildcard userspace/pictures/*.py)
SCHEMA := Documentation/results.schema.json
INSTALLED := bin/rdmakperf $(ALIASES:%=libexec/rdmakperf/%) $(PLANS:%=share/rdmakperf/%) \
	$(PICTURES:userspace/%=libexec/rdmakperf/%) $(SCHEMA:Documentation/%=share/rdmakperf/%) \
	share/man/man1/rdmakperf.1 $(MAN7:%=share/man/man7/%) \
	share/bash-completion/completions/rdmakperf
DIST := rdmakperf-$(VERSION)

prefix_dir = "$(DESTDIR)$(PREFIX)"
unit_file = "$(DESTDIR)$(UNITDIR)"/rdmakperf.service
module_file = "$(DESTDIR)"/lib/modules/$(release)/extra/rdmakperf.ko
dkms_dir = "$(DESTDIR)"/usr/src/$(DIST)
kernel_hooks = $(addprefix "$(DESTDIR)"/,etc/kernel/postinst.d/rdmakperf \
	etc/kernel/header_postinst.d/rdmakperf usr/lib/kernel/install.d/45-rdmakperf.install)
# Packages are built from the working tree, which need not be a git checkout.
sources = $(filter-out build $(BUILD),$(wildcard *))
depmod = $(if $(DESTDIR),,PATH="$$PATH:/usr/sbin:/sbin" depmod $(release))

.PHONY: man install install-cli install-man install-module install-dkms uninstall \
	uninstall-cli uninstall-module uninstall-dkms dist deb rpm test-install

have_lowdown = $(shell command -v lowdown 2>/dev/null)
make_page = mkdir -p $(@D) && VERSION=$(VERSION) MAN7_PAGES='$(MAN7_PAGES)' \
	packaging/manpage $< $(BUILD)/rdmakperf >$@.tmp && mv $@.tmp $@

man: $(addprefix $(BUILD)/man/,rdmakperf.1 $(MAN7))

$(BUILD)/man/rdmakperf.1: Documentation/usage.md $(BUILD)/rdmakperf packaging/manpage Makefile
	@$(make_page)

$(BUILD)/man/rdmakperf-%.7: Documentation/%.md packaging/manpage Makefile
	@$(make_page)

install: all install-cli $(if $(have_headers),install-module)

install-cli: cli $(if $(have_lowdown),install-man)
	install -Dm755 -t $(prefix_dir)/bin $(BUILD)/rdmakperf
	install -d $(prefix_dir)/libexec/rdmakperf "$(DESTDIR)$(UNITDIR)"
	for name in $(ALIASES); do \
		ln -sf ../../bin/rdmakperf $(prefix_dir)/libexec/rdmakperf/$$name || exit; \
	done
	install -Dm644 -t $(prefix_dir)/libexec/rdmakperf/pictures $(PICTURES)
	install -Dm644 -t $(prefix_dir)/share/rdmakperf $(SCHEMA)
	install -Dm644 -t $(prefix_dir)/share/rdmakperf/plans $(PLANS)
	install -Dm644 packaging/completion.bash \
		$(prefix_dir)/share/bash-completion/completions/rdmakperf
	sed 's|@PREFIX@|$(PREFIX)|' packaging/rdmakperf.service.in | \
		install -m644 /dev/stdin $(unit_file)
	$(if $(have_lowdown),,@echo "lowdown is not installed, so the man pages were skipped.")

install-man: man
	install -Dm644 -t $(prefix_dir)/share/man/man1 $(BUILD)/man/rdmakperf.1
	install -Dm644 -t $(prefix_dir)/share/man/man7 $(MAN7:%=$(BUILD)/man/%)

install-module: module
	install -Dm644 $(module_dir)/rdmakperf.ko $(module_file)
	$(depmod)

# DKMS looks for the module's source in /usr/src.
install-dkms:
	install -d $(dkms_dir)
	cp -r dkms.conf kmod uapi packaging/kernel-hook $(dkms_dir)
	for hook in $(kernel_hooks); do \
		install -d "$${hook%/*}" && ln -sfr $(dkms_dir)/kernel-hook "$$hook" || exit; \
	done

uninstall: uninstall-cli $(if $(have_headers),uninstall-module)

# Files are removed by name, because users may keep their own plans beside ours.
uninstall-cli:
	@rm -fv $(unit_file) $(addprefix $(prefix_dir)/,$(INSTALLED))
	@for name in libexec/rdmakperf/pictures libexec/rdmakperf share/rdmakperf/plans \
			share/rdmakperf; do \
		[ ! -d $(prefix_dir)/$$name ] || \
			rmdir --ignore-fail-on-non-empty $(prefix_dir)/$$name || exit; \
	done

uninstall-module:
	rm -f $(module_file)
	$(depmod)

uninstall-dkms:
	rm -rf $(kernel_hooks) $(dkms_dir)

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(DIST)/ -o $(BUILD)/$(DIST).tar.gz HEAD

# The build runs in a copy, because dpkg-buildpackage cleans its tree and writes beside it.
deb:
	@scripts/setup deb
	rm -rf $(BUILD)/deb
	mkdir -p $(BUILD)/deb/$(DIST)
	cp -a $(sources) $(BUILD)/deb/$(DIST)
	cd $(BUILD)/deb/$(DIST) && env -u MAKEFLAGS -u MAKELEVEL -u BUILD \
		dpkg-buildpackage -b --no-sign
	lintian --display-info --pedantic --fail-on error,warning $(BUILD)/deb/*.changes

# On Debian, scripts/setup installs what the build needs, and RPM's database knows nothing of it.
on_debian = $(wildcard /etc/debian_version)
rpm_dir = $(abspath $(BUILD))/rpm

rpm:
	$(if $(on_debian),@scripts/setup rpm)
	rm -rf $(rpm_dir)
	mkdir -p $(rpm_dir)/SOURCES
	tar -czf $(rpm_dir)/SOURCES/$(DIST).tar.gz --transform 's|^|$(DIST)/|S' $(sources)
	sed 's/@VERSION@/$(VERSION)/' packaging/rdmakperf.spec.in >$(rpm_dir)/rdmakperf.spec
	env -u MAKEFLAGS -u MAKELEVEL -u BUILD rpmbuild -ba $(if $(on_debian),--nodeps) \
		--define '_topdir $(rpm_dir)' $(rpm_dir)/rdmakperf.spec
	mv $(rpm_dir)/RPMS/*/*.rpm $(rpm_dir)

test-install:
	@scripts/setup test
	pytest-3 tests/guest/test_installs.py --kernels 6.12
