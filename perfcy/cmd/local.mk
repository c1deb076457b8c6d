perfcy_perfcy_SOURCES += %D%/command.c %D%/command.h
perfcy_perfcy_SOURCES += %D%/commands.h
perfcy_perfcy_SOURCES += %D%/messages.c %D%/messages.h
perfcy_perfcy_SOURCES += %D%/jitdump.c
dist_man_MANS += docs/man/perfcy-jitdump.1
perfcy_perfcy_SOURCES += %D%/list.c %D%/stat.c %D%/tables.c
dist_man_MANS += docs/man/perfcy-list.1 docs/man/perfcy-stat.1 docs/man/perfcy-tables.1
