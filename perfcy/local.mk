# Everything but cmd/ is a library, which the unit tests and lut-gen link too.
noinst_LIBRARIES += perfcy/libperfcy.a
perfcy_libperfcy_a_SOURCES =

bin_PROGRAMS += perfcy/perfcy
perfcy_perfcy_SOURCES = perfcy/main.c
perfcy_perfcy_LDADD = $(PERFCY_LIBS)
perfcy_perfcy_DEPENDENCIES = $(PERFCY_ARCHIVES)

include perfcy/cmd/local.mk
include perfcy/view/local.mk
include perfcy/finish/local.mk
include perfcy/profile/local.mk
include perfcy/record/local.mk
include perfcy/count/local.mk
include perfcy/code/local.mk
include perfcy/cost/local.mk
include perfcy/perfdata/local.mk
include perfcy/base/local.mk
