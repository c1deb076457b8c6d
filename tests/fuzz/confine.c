// SPDX-License-Identifier: GPL-2.0-only
/* Inputs name any path they like, so the targets do not rely on the code under test to be safe. */
#include "fuzz.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Linux 6.2 was the first to guard truncation, and older headers lack these names. */
#define LEAST_LANDLOCK_VERSION 3
#define RIGHTS_OF_THAT_VERSION ((1ULL << 15) - 1)
#define RIGHTS_TO_READ \
	(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR)

struct error *confine_to(const char *folder)
{
	struct landlock_ruleset_attr rules = { RIGHTS_OF_THAT_VERSION & ~RIGHTS_TO_READ };

	if (syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) <
	    LEAST_LANDLOCK_VERSION)
		return error_new("confining the targets needs Landlock, from Linux 6.2 on");
	CLEANUP(close_descriptor_at) int inside = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(close_descriptor_at)
	int ruleset = syscall(SYS_landlock_create_ruleset, &rules, sizeof(rules), 0);
	struct landlock_path_beneath_attr rule = { rules.handled_access_fs, inside };

	if (syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return error_errno(errno, "cannot confine the targets to %s", folder);
	return NULL;
}
