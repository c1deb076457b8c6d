# Only libarchive's tar code is used. Its shared library loads libxml2, ICU and libstdc++, which
# slows the start of every command, so the static one is taken where it links.
AC_DEFUN([PERFCY_CHECK_LIBARCHIVE], [
PERFCY_REQUIRE([ARCHIVE], [libarchive], [libarchive-dev])
AC_ARG_ENABLE([static-libarchive], [AS_HELP_STRING([--disable-static-libarchive],
	[link libarchive's shared library, at a few milliseconds for each start])])
AS_IF([test "$enable_static_libarchive" != no], [
	AC_MSG_CHECKING([for a static libarchive])
	# The linker drops the other formats, but wants the libraries that libdw loads anyway.
	static_libs="-Wl,--gc-sections -l:libarchive.a -lz -llzma -lbz2"
	saved_CPPFLAGS=$CPPFLAGS saved_LIBS=$LIBS
	CPPFLAGS="$CPPFLAGS $ARCHIVE_CFLAGS" LIBS="$static_libs $LIBS"
	AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <archive.h>]],
		[[return archive_read_support_format_tar(archive_read_new()) ||
			archive_read_open(0, 0, 0, 0, 0) ||
			archive_write_set_format_pax(archive_write_new());]])],
		[AC_MSG_RESULT([yes]); ARCHIVE_LIBS=$static_libs], [AC_MSG_RESULT([no])])
	CPPFLAGS=$saved_CPPFLAGS LIBS=$saved_LIBS
])
])
