// Every way for control to pass between functions. It does the same work on each run.
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <ucontext.h>

#define NAMED extern "C" __attribute__((noipa))

static __thread volatile long sink;

NAMED void work(int count)
{
	for (int i = 0; i < count; i++)
		sink += i;
}

NAMED long fibonacci(int n)
{
	long sum = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
	sink++;
	return sum;
}

NAMED void odd(int n);
NAMED void even(int n) { work(3); if (n) odd(n - 1); }
NAMED void odd(int n) { work(5); if (n) even(n - 1); }
NAMED void tail_calls(void) { even(1001); work(7); sink++; }

static jmp_buf target;
NAMED void leap(int depth) { work(11); depth ? leap(depth - 1) : longjmp(target, 1); sink++; }
NAMED void long_jumps(void)
{
	for (volatile int i = 0; i < 20; i++)
		if (!setjmp(target))
			leap(5);
		else
			work(100);
}

NAMED void thrower(int depth) { work(13); if (!depth) throw depth; thrower(depth - 1); sink++; }
NAMED void exceptions(void)
{
	for (int i = 0; i < 20; i++) {
		try {
			thrower(4);
		} catch (int) {
			work(200);
		}
	}
}

NAMED void in_thread(long count) { work(count); sink = fibonacci(12); }
static void *thread_start(void *count) { in_thread((long)count); return NULL; }
NAMED void threads(void)
{
	pthread_t all[4];
	for (long i = 0; i < 4; i++)
		pthread_create(&all[i], NULL, thread_start, (void *)(300000 + i));
	for (pthread_t thread : all)
		pthread_join(thread, NULL);
}

NAMED void in_handler(void) { work(5000); sink++; }
static void handler(int) { in_handler(); sink++; }
NAMED void signals(void)
{
	static char other_stack[1 << 17];
	stack_t stack = { other_stack, 0, sizeof(other_stack) };
	struct sigaction action = {};
	action.sa_handler = handler;
	sigaltstack(&stack, NULL);
	for (int flags : (int[]){ 0, SA_ONSTACK }) {
		action.sa_flags = flags;
		sigaction(SIGUSR1, &action, NULL);
		raise(SIGUSR1);
	}
}

static sigjmp_buf before_signal;
static void leaping_handler(int) { siglongjmp(before_signal, 1); }
NAMED void after_leaving_handler(void) { work(3000); sink++; }
NAMED void leaves_handler(void)
{
	signal(SIGUSR2, leaping_handler);
	if (!sigsetjmp(before_signal, 1))
		raise(SIGUSR2);
	after_leaving_handler();
	sink++;
}

static ucontext_t outside, inside[2];
NAMED void step(int count) { work(count); sink++; }
NAMED void first_coroutine(void) { for (;;) { step(10000); swapcontext(&inside[0], &outside); } }
NAMED void second_coroutine(void) { for (;;) { step(30000); swapcontext(&inside[1], &outside); } }
NAMED void coroutines(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&inside[i]);
		inside[i].uc_stack = { malloc(32768), 0, 32768 };
		makecontext(&inside[i], i ? second_coroutine : first_coroutine, 0);
	}
	for (int i = 0; i < 20; i++)
		swapcontext(&outside, &inside[i % 2]);
	sink++;
}

int main()
{
	sink = fibonacci(18);
	tail_calls();
	long_jumps();
	exceptions();
	threads();
	signals();
	leaves_handler();
	coroutines();
	return 0;
}
