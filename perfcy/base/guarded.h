// SPDX-License-Identifier: GPL-2.0-only
/*
 * Opening paths that a recording or another process chose. Root follows only root's links, in every
 * part of a path, and each step is taken from the last one's descriptor, so none can be swapped.
 *
 * Each gives a descriptor, or -1 with errno set: ELOOP for a link that was not followed, ENODEV for
 * a device, pipe or socket, which is never opened. A folder's descriptor serves only the *at calls.
 */
#pragma once

#include "base/error.h"

int guarded_open_file(const char *path);
int guarded_open_folder(const char *path);
/* The same, making the folders that are missing, private to their owner. */
int guarded_make_folder(const char *path);

/* These two follow no link at all, so a path from the kernel stays under root. */
int open_file_beneath(int root, const char *path);
int open_folder_beneath(int root, const char *path);
/* With that user's rights, if we are root. With a root of -1 it is guarded_open_file(). */
int open_file_as(unsigned user, int root, const char *path);

/* For the errno of one of the above. */
NEVER_NULL struct error *guarded_failure(int number, const char *path);

/* Whether the user could read the file. Only root can tell; to others it is always so. */
bool is_readable_by(const char *path, unsigned user);
