# Which tables are built in, and the compiler for the packer, which runs during the build.

AC_DEFUN([PERFCY_CHECK_TABLES], [
AC_ARG_VAR([LUT_ARCH], [the architectures whose PMU and cost tables are built in (default: all)])
AC_ARG_VAR([TABLE_COMPRESS], [how the tables are stored: zstd (default) or none])
: "${LUT_ARCH:=all}" "${TABLE_COMPRESS:=zstd}"
$SHELL "$srcdir/pmu-tables/select.sh" "$LUT_ARCH" "$TABLE_COMPRESS" >/dev/null ||
	AC_MSG_ERROR([cannot choose the tables])

AC_ARG_VAR([CC_FOR_BUILD], [C compiler for programs that run during the build])
AC_ARG_VAR([CPPFLAGS_FOR_BUILD], [preprocessor flags for CC_FOR_BUILD])
AC_ARG_VAR([CFLAGS_FOR_BUILD], [compiler flags for CC_FOR_BUILD])
AC_ARG_VAR([LDFLAGS_FOR_BUILD], [linker flags for CC_FOR_BUILD])
AS_IF([test "$cross_compiling" = yes], [: "${CC_FOR_BUILD:=cc}"], [
	: "${CC_FOR_BUILD:=$CC}" "${CPPFLAGS_FOR_BUILD=$CPPFLAGS}" "${LDFLAGS_FOR_BUILD=$LDFLAGS}"
])
: "${CFLAGS_FOR_BUILD=-O1}"
AC_SUBST([PACKER_LIBS], ["-ljansson -lzstd"])

AC_MSG_CHECKING([for jansson and zstd with $CC_FOR_BUILD])
cat >conftest.c <<EOF
#include <jansson.h>
#include <zdict.h>
int main(void) { return !json_object() || ZDICT_isError(0); }
EOF
AS_IF([$CC_FOR_BUILD $CPPFLAGS_FOR_BUILD $CFLAGS_FOR_BUILD $LDFLAGS_FOR_BUILD -o conftest conftest.c \
	$PACKER_LIBS >&AS_MESSAGE_LOG_FD 2>&1], [AC_MSG_RESULT([yes])], [
	AC_MSG_RESULT([no])
	AC_MSG_ERROR([the table packer needs jansson and zstd on the machine that builds. Run scripts/setup,
or on Debian: apt-get install libjansson-dev libzstd-dev])
])
rm -f conftest conftest.c
])
