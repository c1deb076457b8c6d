# The JVM agent is built if a JDK's headers are found: by --with-jdk, JAVA_HOME, Debian's default or javac.
AC_DEFUN([PERFCY_CHECK_JDK], [
AC_ARG_WITH([jdk], [AS_HELP_STRING([--with-jdk=FOLDER],
	[the JDK whose headers the JVM agent is built with (default: any that is found)])],
	[], [with_jdk=check])
AC_MSG_CHECKING([for a JDK's headers])
perfcy_jdk=no
AS_CASE([$with_jdk], [no], [], [yes|check], [
	perfcy_javac=$(command -v javac) && perfcy_javac=$(realpath "$perfcy_javac")
	for perfcy_folder in "$JAVA_HOME" /usr/lib/jvm/default-java "${perfcy_javac%/bin/javac}"; do
		AS_IF([test -f "$perfcy_folder/include/jvmticmlr.h"], [perfcy_jdk=$perfcy_folder; break])
	done
], [test ! -f "$with_jdk/include/jvmticmlr.h" || perfcy_jdk=$with_jdk])
AC_MSG_RESULT([$perfcy_jdk])
AS_IF([test "$perfcy_jdk" != no], [JDK_CFLAGS="-isystem $perfcy_jdk/include -isystem $perfcy_jdk/include/linux"],
	[test "$with_jdk" = check],
	[AC_MSG_WARN([no JDK was found, so Java code will have no names; install the package default-jdk-headless])],
	[test "$with_jdk" != no],
	[AC_MSG_ERROR([cannot find a JDK's include/jvmticmlr.h; install the package default-jdk-headless])])
AC_SUBST([JDK_CFLAGS])
AM_CONDITIONAL([HAVE_JDK], [test "$perfcy_jdk" != no])
])
