/*
 * Interrupts itself and prints its registers and stack as the kernel would sample them, each time
 * with the stack that libgcc's unwinder finds. The argument says what it does meanwhile.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <execinfo.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>

#define NOINLINE __attribute__((noinline))
#define WANTED 40

static struct {
	uint64_t registers[33];
	unsigned char stack[16384];
	size_t stack_size;
	void *frames[64];
	int depth;
} shots[WANTED];
static volatile int taken;
static volatile long sink;
static char *stack_top;
static size_t register_count;

static void take(int number, siginfo_t *information, void *context)
{
	mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	if (taken == WANTED)
		return;
#ifdef __x86_64__
	static const int order[] = { REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP,
				     REG_RSP, REG_RIP, REG_EFL, REG_EFL, REG_EFL, REG_R8,  REG_R9,
				     REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15 };
	char *stack = (char *)machine->gregs[REG_RSP];

	for (register_count = 0; register_count < 20; register_count++)
		shots[taken].registers[register_count] = machine->gregs[order[register_count]];
#else
	char *stack = (char *)machine->sp;

	memcpy(shots[taken].registers, (char *)machine + 8, 8 * (register_count = 33));
#endif
	shots[taken].stack_size = stack_top - stack < 16384 ? stack_top - stack : 16384;
	memcpy(shots[taken].stack, stack, shots[taken].stack_size);
	shots[taken].depth = backtrace(shots[taken].frames, 64);
	taken++;
}

NOINLINE static int compare(const void *first, const void *second)
{
	return strcmp(*(char *const *)first, *(char *const *)second);
}

NOINLINE static void spin(void)
{
	struct itimerval often = { { 0, 1000 }, { 0, 1000 } };

	setitimer(ITIMER_REAL, &often, NULL);
	while (taken < WANTED) {
		const char *words[] = { "d", "a", "c", "b", "f", "e" };

		qsort(words, 6, sizeof(*words), compare);
	}
}

NOINLINE static void descend(int depth)
{
	volatile char realigned[64] __attribute__((aligned(64)));
	volatile char *varying = __builtin_alloca(depth + 1);

	realigned[0] = varying[0] = depth;
	depth ? descend(depth - 1) : spin();
	sink += realigned[0] + varying[0];
}

static void in_handler(int number)
{
	descend(1);
	sink++;
}

/* Calls its argument from generated code that keeps no frame pointer and spoils that register. */
static void through_generated_code(void)
{
	/* push rbp; mov ebp, 1; call rdi; pop rbp; ret */
	static const char bytes[] = "\x55\xbd\x01\x00\x00\x00\xff\xd7\x5d\xc3";
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	printf("code %lx\n", (long)memcpy(code, bytes, sizeof(bytes)));
	((void (*)(void (*)(void)))code)(spin);
	sink++;
}

static void print_hex(const void *data, size_t size)
{
	putchar(' ');
	for (size_t i = 0; i < size; i++)
		printf("%02x", ((const unsigned char *)data)[i]);
}

int main(int count, char **arguments)
{
	struct sigaction action = { .sa_sigaction = take, .sa_flags = SA_SIGINFO | SA_RESTART };
	char line[4096];

	stack_top = (char *)arguments;
	backtrace(shots[0].frames, 1); /* loads libgcc */
	sigaction(SIGALRM, &action, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = in_handler }, NULL);
	if (strcmp(arguments[1], "signal") == 0)
		raise(SIGUSR1);
	else if (strcmp(arguments[1], "jit") == 0)
		through_generated_code();
	else
		descend(3);
	for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof(line), maps);)
		printf("map %s", line);
	for (int i = 0; i < WANTED; i++) {
		printf("shot");
		print_hex(shots[i].registers, 8 * register_count);
		print_hex(shots[i].stack, shots[i].stack_size);
		for (int frame = 2; frame < shots[i].depth; frame++)
			printf(" %lx", (long)shots[i].frames[frame]);
		putchar('\n');
	}
	return 0;
}
