perfcy_libperfcy_a_SOURCES += %D%/event_list.c %D%/event_list.h
perfcy_libperfcy_a_SOURCES += %D%/event_name.c %D%/event_refusal.c %D%/host_cpu.c
perfcy_libperfcy_a_SOURCES += %D%/event_resolve.c %D%/event_resolve.h
perfcy_libperfcy_a_SOURCES += %D%/event_terms.c %D%/event_terms.h
perfcy_libperfcy_a_SOURCES += %D%/generic_event.c %D%/generic_event.h
perfcy_libperfcy_a_SOURCES += %D%/pmu.c %D%/pmu.h
