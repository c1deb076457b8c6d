perfcy_libperfcy_a_SOURCES += %D%/scope_log.c %D%/scope_log.h
