noinst_LIBRARIES += pmu-tables/libtables.a
OWN_ARCHIVES += pmu-tables/libtables.a
pmu_tables_libtables_a_SOURCES = %D%/image.c
pmu_tables_libtables_a_SOURCES += %D%/cost_rows.c %D%/cost_rows.h
pmu_tables_libtables_a_SOURCES += %D%/store.c %D%/store.h %D%/store_format.h

# The packer runs during the build, so it is compiled for the machine that builds.
PACKER = pmu-tables/packer
PACKER_FILES = %D%/pack/main.c %D%/store_format.h
PACKER_FILES += %D%/pack/cost.c %D%/pack/cost.h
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
SELECT_TABLES = $(SHELL) $(top_srcdir)/pmu-tables/select.sh '$(LUT_ARCH)' '$(TABLE_COMPRESS)'
SELECTED_STORES := $(foreach architecture,$(shell $(SELECT_TABLES) 2>/dev/null), \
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

$(STORES)/catalogue: $(PACKER) $(STORES)/cost-files
	$(AM_V_GEN)$(call pack_store,catalogue $(COST_FOLDER) '')
$(STORES)/$(TABLE_COMPRESS)/cost-%: $(PACKER) $(STORES)/cost-files $(COST_FILES)
	$(AM_V_GEN)$(call pack_store,cost $(COST_FOLDER) $* $(TABLE_COMPRESS))

$(STORES)/image: $(STORES)/selection $(STORES)/catalogue $(SELECTED_STORES)
	$(AM_V_GEN)cat $(STORES)/catalogue $(SELECTED_STORES) >$@.new && mv $@.new $@
pmu-tables/image.$(OBJEXT): $(STORES)/image

mostlyclean-local: clean-stores
.PHONY: clean-stores
clean-stores:
	rm -rf $(STORES)
