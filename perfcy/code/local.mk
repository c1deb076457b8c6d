perfcy_libperfcy_a_SOURCES += %D%/range_history.c %D%/range_history.h
