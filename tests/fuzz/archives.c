// SPDX-License-Identifier: GPL-2.0-only
/* The target for archives. Its input is the tar file, since few changes would survive zstd. */
#include "fuzz.h"

#include <string.h>
#include <zstd.h>

enum { TAR_BLOCK = 512, CHECKSUM_OFFSET = 148, CHECKSUM_SIZE = 8, MAGIC_OFFSET = 257 };

static void mend_checksum(char *header)
{
	unsigned sum = 0;

	memset(header + CHECKSUM_OFFSET, ' ', CHECKSUM_SIZE);
	for (size_t i = 0; i < TAR_BLOCK; i++)
		sum += (unsigned char)header[i];
	snprintf(header + CHECKSUM_OFFSET, CHECKSUM_SIZE, "%06o", sum);
}

FUZZ_TARGET(archive, "input.tar")
{
	CLEANUP(input_file_deinit) struct input_file file = { 0 };

	REQUIRE(succeeds(input_file_open(&file, "input.tar")));
	AUTO_FREE char *tar = xmemdup(file.data, file.size);
	AUTO_FREE void *packed = xmalloc(ZSTD_compressBound(file.size));

	for (size_t at = 0; at + TAR_BLOCK <= file.size; at += TAR_BLOCK)
		if (memcmp(tar + at + MAGIC_OFFSET, "ustar", strlen("ustar")) == 0)
			mend_checksum(tar + at);
	size_t size = ZSTD_compress(packed, ZSTD_compressBound(file.size), tar, file.size, 1);

	REQUIRE(succeeds(write_file("input", packed, size, 0600)));
	view_every_way("input");
}
