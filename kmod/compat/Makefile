# SPDX-License-Identifier: GPL-2.0
#
# For a Kbuild that has set rdmakperf-y: generates probes.h from the sections of probes.c.

probes-source := $(dir $(lastword $(MAKEFILE_LIST)))probes.c
probes := $(addprefix $(obj)/probe_,$(addsuffix .h, \
	$(shell sed -n 's/.*if defined(PROBE_\(.*\))$$/\1/p' $(probes-source))))

# Before Linux 5.18 the kernel is built as C89.
ccflags-y += -I$(obj) -std=gnu11 -Wno-declaration-after-statement

quiet_cmd_probe = PROBE   $*
      cmd_probe = if $(CC) $(filter-out -Werror -Wp$(comma)%,$(c_flags)) -DPROBE_$* -fsyntax-only \
			$< 2>$(@:.h=.log); then echo '$(pound)define HAVE_$* 1'; fi >$@

# Each build of a kernel or an RDMA stack writes its Module.symvers, so that shows a change.
symvers := $(if $(KBUILD_EXTMOD),$(wildcard $(objtree)/Module.symvers))

$(obj)/probe_%.h: $(probes-source) $(objtree)/include/generated/autoconf.h $(symvers) \
		$(KBUILD_EXTRA_SYMBOLS) FORCE
	$(call if_changed,probe)

# A header declares a function whether or not the kernel exports it to modules.
probe_export = $(if $(symvers),grep -qw $(1) $(symvers), \
	grep -qs 'EXPORT.*($(1))' $(srctree)/kernel/sched/*.c $(srctree)/mm/memcontrol.c) && \
	echo '$(pound)define HAVE_$(2) 1'

quiet_cmd_probes = GEN     $@
      cmd_probes = if [ ! -s $(obj)/probe_HEADERS.h ]; then \
		cat >&2 $(obj)/probe_HEADERS.log; \
		rm $(probes); \
		exit 1; \
	elif [ ! -s $(obj)/probe_BASELINE.h ]; then \
		echo >&2 "rdmakperf: kernel $(KERNELRELEASE) is too old: the module needs the" \
			"interfaces of Linux 5.10, and $(obj)/probe_BASELINE.log has what it lacks"; \
		rm $(probes); \
		exit 1; \
	fi; \
	{ $(call probe_export,sched_setattr_nocheck,SCHED_SETATTR_NOCHECK); \
	  $(call probe_export,int_active_memcg,INT_ACTIVE_MEMCG); cat $(probes); } >$@

$(obj)/probes.h: $(probes) FORCE
	$(call if_changed,probes)

$(addprefix $(obj)/,$(rdmakperf-y)): $(obj)/probes.h
targets += probes.h $(notdir $(probes))
clean-files += probe_*.log
