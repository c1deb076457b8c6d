perfcy_libperfcy_a_SOURCES += %D%/jit_dwarf.c %D%/jit_dwarf.h
perfcy_libperfcy_a_SOURCES += %D%/jit_elf.c %D%/jit_elf.h
