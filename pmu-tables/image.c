// SPDX-License-Identifier: GPL-2.0-only
/* Puts the selected stores in .rodata. This is all that is compiled again when LUT_ARCH changes. */

__asm__(".pushsection .rodata\n"
	".balign 16\n"
	".globl store_image, store_image_end\n"
	".hidden store_image, store_image_end\n"
	".type store_image, %object\n"
	"store_image:\n"
	".incbin \"pmu-tables/stores/image\"\n"
	"store_image_end:\n"
	".size store_image, store_image_end - store_image\n"
	".popsection");
