perfcy_libperfcy_a_SOURCES += %D%/json.c %D%/json.h
