perfcy_perfcy_SOURCES += %D%/command.c %D%/command.h
perfcy_perfcy_SOURCES += %D%/commands.h
perfcy_perfcy_SOURCES += %D%/messages.c %D%/messages.h
perfcy_perfcy_SOURCES += %D%/jitdump.c
dist_man_MANS += docs/man/perfcy-jitdump.1
