/* Symbols of each awkward kind. It assembles for any machine and is never run. */
	.macro function name, size
	.type \name, %function
	.size \name, \size
\name:
	.endm

	.text
	.weak weak_alias_with_a_long_name
	.globl __underscored_global, global, global_longer, _start
	function weak_alias_with_a_long_name, 16
	function local_alias_with_a_long_name, 16
	function __underscored_global, 16
	function global, 16
	function global_longer, 16
	.skip 32
	function sizeless, 0
	.skip 48
	function outer, 64
	.skip 16
	function inner, 16
	.skip 48
	function _ZN4core3fmt5write17h0123456789abcdefE, 16
	.skip 16
	function _RNvNtCs1234_7mycrate3foo3bar, 16
	.skip 16
	function _ZN2ns5ClassC2Ei, 16
	.skip 16
_start:
	.skip 16
