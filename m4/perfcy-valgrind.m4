# Valgrind's tool libraries, from which `perfcy count`'s tool is built. They are optional.

AC_DEFUN([PERFCY_CHECK_VALGRIND], [
AC_ARG_WITH([valgrind], [AS_HELP_STRING([--without-valgrind],
	[leave out the tool that 'perfcy count' needs (default: build it if possible)])],
	[], [with_valgrind=check])
valgrind_platform=
AS_IF([test "$with_valgrind" != no && $PKG_CONFIG --exists 'valgrind >= 3.16'], [
	valgrind_platform=`$PKG_CONFIG --variable=platform valgrind`
	valgrind_folder=`$PKG_CONFIG --variable=libdir valgrind`/valgrind
])
AS_CASE([$valgrind_platform:$host_cpu], [amd64-linux:x86_64 | arm64-linux:aarch64],
	[test -f "$valgrind_folder/libcoregrind-$valgrind_platform.a" || valgrind_platform=],
	[valgrind_platform=])
AC_MSG_CHECKING([for Valgrind's tool libraries])
AC_MSG_RESULT([${valgrind_platform:-no}])

AS_IF([test -n "$valgrind_platform"], [
	arch=`$PKG_CONFIG --variable=arch valgrind`
	VALGRIND_CPPFLAGS="-isystem `$PKG_CONFIG --variable=includedir valgrind` -DVGA_$arch=1"
	VALGRIND_CPPFLAGS="$VALGRIND_CPPFLAGS -DVGO_linux=1 -DVGP_${arch}_linux=1"
	VALGRIND_CPPFLAGS="$VALGRIND_CPPFLAGS -DVGPV_${arch}_linux_vanilla=1"
	VALGRIND_LIBS=`$PKG_CONFIG --libs valgrind`
	AS_IF([test -f "$valgrind_folder/libgcc-sup-$valgrind_platform.a"],
		[VALGRIND_LIBS="$VALGRIND_LIBS -lgcc-sup-$valgrind_platform"])
	VALGRIND_ADDRESS=`$PKG_CONFIG --variable=valt_load_address valgrind`
], [test "$with_valgrind" = yes], [
	AC_MSG_ERROR([cannot find Valgrind's tool libraries. On Debian: apt-get install valgrind])
], [test "$with_valgrind" != no], [
	AC_MSG_WARN([Valgrind is missing, so 'perfcy count' will not work; install the package valgrind])
])
AC_SUBST([VALGRIND_CPPFLAGS])
AC_SUBST([VALGRIND_LIBS])
AC_SUBST([VALGRIND_ADDRESS])
AC_SUBST([VALGRIND_PLATFORM], [$valgrind_platform])
AC_DEFINE_UNQUOTED([VALGRIND_PLATFORM], ["$valgrind_platform"], [Empty without the tool.])
AM_CONDITIONAL([HAVE_VALGRIND], [test -n "$valgrind_platform"])
])
