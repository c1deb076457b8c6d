perfcy_libperfcy_a_SOURCES += %D%/format.h
perfcy_libperfcy_a_SOURCES += %D%/header.c %D%/header.h
perfcy_libperfcy_a_SOURCES += %D%/notes.c %D%/notes.h
perfcy_libperfcy_a_SOURCES += %D%/recording.c %D%/recording.h
perfcy_libperfcy_a_SOURCES += %D%/records.c %D%/records.h
perfcy_libperfcy_a_SOURCES += %D%/stream.c %D%/stream.h
perfcy_libperfcy_a_SOURCES += %D%/writer.c %D%/writer.h
