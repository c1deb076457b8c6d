perfcy_libperfcy_a_SOURCES += %D%/json.c %D%/json.h
perfcy_libperfcy_a_SOURCES += %D%/built_in_tables.c %D%/built_in_tables.h
perfcy_libperfcy_a_SOURCES += %D%/event_counts.c %D%/event_counts.h
perfcy_libperfcy_a_SOURCES += %D%/event_listing.c %D%/event_listing.h
perfcy_libperfcy_a_SOURCES += %D%/paragraph.c %D%/paragraph.h
