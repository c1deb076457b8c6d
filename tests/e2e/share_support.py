"""What the tests of diff and export share."""
from support import compile_c, need, perfcy, run

# Each with the text that must be shown for it.
ODD_NAMES = {"first": (b"</script><b>|`*a*`;\"q\" @b 12", "</script><b>|`*a*`;\"q\" @b 12"),
             "second": (b"two\nlines\xff\\|", "two\\nlines\\xff\\|")}


def record(name, *command, flags=()):
    perfcy("record", "-o", name, *flags, "--", *command)
    return name


def oddly_named_program():
    program = compile_c("two_costs.c", "odd", "-fno-omit-frame-pointer")
    for name, (odd, _) in ODD_NAMES.items():
        run(need("objcopy"), "--redefine-sym", name + "=" + odd.decode(errors="surrogateescape"), program)
    return program
