/* A whole program whose every executed instruction the test lists. */
	.globl _start
	.type _start, %function
_start:
#ifdef __x86_64__
	.intel_syntax noprefix
	mov ebx, 1000
1:	imul rax, rax
	sqrtsd xmm0, xmm1
	dec ebx
	jnz 1b
	lea rdi, [rip + buffer]
	mov ecx, BYTES
	rep stosb
#ifdef AVX512
	vaddps zmm0, zmm1, zmm2
#endif
	mov eax, 60
	xor edi, edi
	syscall
#else
	mov x1, 1000
1:	mul x2, x2, x2
	fsqrt d0, d1
	subs x1, x1, 1
	b.ne 1b
	mov x8, 93
	mov x0, 0
	svc 0
#endif
	.size _start, . - _start
	.lcomm buffer, 65536
