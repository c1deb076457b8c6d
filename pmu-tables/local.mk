noinst_LIBRARIES += pmu-tables/libtables.a
OWN_ARCHIVES += pmu-tables/libtables.a
pmu_tables_libtables_a_SOURCES = %D%/image.c
pmu_tables_libtables_a_SOURCES += %D%/cost_rows.c %D%/cost_rows.h
pmu_tables_libtables_a_SOURCES += %D%/pmu_events.c %D%/pmu_events.h
pmu_tables_libtables_a_SOURCES += %D%/pmu_format.c %D%/pmu_format.h
pmu_tables_libtables_a_SOURCES += %D%/pmu_models.c %D%/pmu_models.h
pmu_tables_libtables_a_SOURCES += %D%/row_expand.c %D%/row_expand.h
pmu_tables_libtables_a_SOURCES += %D%/store.c %D%/store.h %D%/store_format.h

# The packer runs during the build, so it is compiled for the machine that builds.
PACKER = pmu-tables/packer
PACKER_FILES = %D%/pack/main.c %D%/store_format.h %D%/pmu_format.c %D%/pmu_format.h
PACKER_FILES += %D%/pack/cost.c %D%/pack/cost.h
PACKER_FILES += %D%/pack/pmu_encoding.c %D%/pack/pmu_encoding.h
PACKER_FILES += %D%/pack/pmu_rows.c %D%/pack/pmu_rows.h
PACKER_FILES += %D%/pack/pmu_source.c %D%/pack/pmu_source.h
PACKER_FILES += %D%/pack/row_coder.c %D%/pack/row_coder.h
PACKER_FILES += %D%/pack/rows.c %D%/pack/rows.h
PACKER_FILES += %D%/pack/store_writer.c %D%/pack/store_writer.h
EXTRA_DIST += $(PACKER_FILES) %D%/select.sh
CLEANFILES += $(PACKER)

$(PACKER): $(PACKER_FILES)
	@$(MKDIR_P) $(@D)
	$(AM_V_CCLD)$(CC_FOR_BUILD) -std=gnu11 -D_GNU_SOURCE -I$(top_srcdir) $(WARNING_CFLAGS) \
		$(CPPFLAGS_FOR_BUILD) $(CFLAGS_FOR_BUILD) $(LDFLAGS_FOR_BUILD) -o $@ \
		$(filter %.c,$^) $(PACKER_LIBS)

# Each architecture and kind of table is packed by itself and kept, so that another LUT_ARCH only
# joins other stores and links again.
STORES = pmu-tables/stores
COST_FOLDER = $(top_srcdir)/lut-gen/tables
COST_FILES = $(sort $(wildcard $(COST_FOLDER)/*/*.lut))
PMU_FOLDER = $(if $(KERNEL_SOURCE),$(KERNEL_SOURCE)/tools/perf/pmu-events/arch)
pmu_files = $(if $(PMU_FOLDER),$(wildcard $(addprefix $(PMU_FOLDER)/$(1)/, \
	mapfile.csv *.json */*.json */*/*.json */*/*/*.json)))
SELECT_TABLES = $(SHELL) $(top_srcdir)/pmu-tables/select.sh '$(LUT_ARCH)' '$(TABLE_COMPRESS)'
SELECTED_STORES := $(foreach architecture,$(shell $(SELECT_TABLES) 2>/dev/null), \
	$(if $(call pmu_files,$(architecture)),$(STORES)/$(TABLE_COMPRESS)/pmu-$(architecture)) \
	$(if $(filter $(COST_FOLDER)/$(architecture)/%,$(COST_FILES)), \
		$(STORES)/$(TABLE_COMPRESS)/cost-$(architecture)))

# $(call remember,TEXT): keeps the text in the target, which is touched only when that changes it.
remember = $(MKDIR_P) $(@D) && { echo '$(1)' | cmp -s - $@ || echo '$(1)' >$@; }
pack_store = $(MKDIR_P) $(@D) && $(PACKER) $(1) >$@.new && mv $@.new $@

.PHONY: check-table-settings
check-table-settings:
	@$(SELECT_TABLES) >/dev/null
$(STORES)/selection: check-table-settings
	@$(call remember,$(strip $(SELECTED_STORES)))
$(STORES)/cost-files: check-table-settings
	@$(call remember,$(COST_FILES))
$(STORES)/pmu-files: check-table-settings
	@$(call remember,$(PMU_FOLDER) $(words $(call pmu_files,*)))

$(STORES)/catalogue: $(PACKER) $(STORES)/cost-files $(STORES)/pmu-files $(call pmu_files,*)
	$(AM_V_GEN)$(call pack_store,catalogue $(COST_FOLDER) '$(PMU_FOLDER)')
$(STORES)/$(TABLE_COMPRESS)/pmu-%: $(PACKER) $(STORES)/pmu-files $(call pmu_files,*)
	$(AM_V_GEN)$(call pack_store,pmu $(PMU_FOLDER) $* $(TABLE_COMPRESS))
$(STORES)/$(TABLE_COMPRESS)/cost-%: $(PACKER) $(STORES)/cost-files $(COST_FILES)
	$(AM_V_GEN)$(call pack_store,cost $(COST_FOLDER) $* $(TABLE_COMPRESS))

$(STORES)/image: $(STORES)/selection $(STORES)/catalogue $(SELECTED_STORES)
	$(AM_V_GEN)cat $(STORES)/catalogue $(SELECTED_STORES) >$@.new && mv $@.new $@
pmu-tables/image.$(OBJEXT): $(STORES)/image

mostlyclean-local: clean-stores
.PHONY: clean-stores
clean-stores:
	rm -rf $(STORES)
