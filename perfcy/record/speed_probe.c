// SPDX-License-Identifier: GPL-2.0-only
#include "record/speed_probe.h"

#include "base/file.h"

#include <math.h>
#include <perf/cpumap.h>
#include <perf/evlist.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define MILLISECOND 1e6
#define SECOND 1e9
#define SHORTEST_WAIT (10 * MILLISECOND)
#define LONGEST_WAIT (100 * MILLISECOND)
/* Between those, the wait is this share of the time so far. */
#define WAIT_SHARE 0.005
/* Reading the counters of many threads on many CPUs takes long, so the wait is also this many
 * times that. */
#define WAIT_PER_READING 200
#define FEWEST_PROBES 5
/* A change to the loop needs a new key for the note, since speeds are compared between files. */
#define PASSES 1000
#define OPERATIONS_PER_PASS 64

struct watched_cpu {
	struct perf_evsel *selector;
	int index; /* among the selector's CPUs */
	uint64_t count;
	uint64_t growth; /* since the last probe */
};

struct speed_probe {
	pthread_t thread;
	int stop; /* an eventfd */
	uint64_t delay;
	cpu_set_t allowed;
	VECTOR(struct watched_cpu) cpus;
	unsigned short random_state[3];
	struct speed_log log; /* its speeds are sums until the end */
	double slot_weights[SPEED_SLOTS];
	/* Each probe weighs as much as the program ran since the one before. */
	unsigned probes;
	double weights, squared_weights, speeds, squared_speeds;
};

#if defined(__x86_64__)
#define ADD(operand) "add %[left], %" #operand "\n nop\n"
#define REPEAT_WHILE_LEFT "dec %[left]\n jnz 1b"
#elif defined(__aarch64__)
#define ADD(operand) "add %" #operand ", %" #operand ", %[left]\n nop\n"
#define REPEAT_WHILE_LEFT "subs %[left], %[left], 1\n b.ne 1b"
#endif

/*
 * Eight independent chains, with no-ops so that the front end bounds them: any sibling takes its
 * share of that. It is in assembly so that every build of perfcy runs the same loop.
 */
static bool run_loop(void)
{
#ifdef ADD
	uint64_t left = PASSES, sums[8] = { 0 };

	/* clang-format off */
	__asm__ volatile(".balign 64\n 1: .rept 4\n"
			 ADD(0) ADD(1) ADD(2) ADD(3) ADD(4) ADD(5) ADD(6) ADD(7)
			 ".endr\n" REPEAT_WHILE_LEFT
			 : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]),
			   "+r"(sums[4]), "+r"(sums[5]), "+r"(sums[6]), "+r"(sums[7]),
			   [left] "+r"(left)
			 :
			 : "cc");
	/* clang-format on */
	return true;
#else
	return false;
#endif
}

static double read_clock(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * SECOND + time.tv_nsec;
}

/* Operations a microsecond: the middle of three, so that an interrupt does not count. */
static double measure_speed(void)
{
	double times[3];

	run_loop();
	for (size_t i = 0; i < ARRAY_SIZE(times); i++) {
		double start = read_clock(CLOCK_MONOTONIC);

		run_loop();
		times[i] = read_clock(CLOCK_MONOTONIC) - start;
	}
	double middle = fmax(fmin(times[0], times[1]), fmin(fmax(times[0], times[1]), times[2]));

	return middle > 0 ? 1000.0 * PASSES * OPERATIONS_PER_PASS / middle : 0;
}

/* Gives how much the program ran on them all. */
static double read_cpus(struct speed_probe *probe)
{
	double growth = 0;

	VECTOR_FOR_EACH (cpu, &probe->cpus) {
		int threads = perf_thread_map__nr(perf_evsel__threads(cpu->selector));
		uint64_t count = 0;

		for (int thread = 0; thread < threads; thread++) {
			struct perf_counts_values values = { 0 };

			if (perf_evsel__read(cpu->selector, cpu->index, thread, &values) == 0)
				count += values.val;
		}
		cpu->growth = count - MIN(count, cpu->count);
		cpu->count = count;
		growth += cpu->growth;
	}
	return growth;
}

static int number_of(const struct watched_cpu *cpu)
{
	return perf_cpu_map__cpu(perf_evsel__cpus(cpu->selector), cpu->index).cpu;
}

/* To one of the program's CPUs, each as likely as it was used. */
static bool move_to_program(struct speed_probe *probe, double growth)
{
	double left = erand48(probe->random_state) * growth;
	cpu_set_t set;

	VECTOR_FOR_EACH (cpu, &probe->cpus) {
		left -= cpu->growth;
		if (left >= 0)
			continue;
		CPU_ZERO(&set);
		CPU_SET(number_of(cpu), &set);
		return sched_setaffinity(0, sizeof(set), &set) == 0;
	}
	return false;
}

/* When the slots run out, each becomes twice as long. */
static void add_to_log(struct speed_probe *probe, double speed, double weight)
{
	struct speed_log *log = &probe->log;
	uint64_t elapsed = (uint64_t)read_clock(CLOCK_MONOTONIC) - log->start;

	for (; elapsed / log->slot_length >= SPEED_SLOTS; log->slot_length *= 2) {
		for (size_t i = 1; i < SPEED_SLOTS; i++) {
			log->speeds[i / 2] += log->speeds[i];
			probe->slot_weights[i / 2] += probe->slot_weights[i];
			log->speeds[i] = probe->slot_weights[i] = 0;
		}
	}
	log->speeds[elapsed / log->slot_length] += weight * speed;
	probe->slot_weights[elapsed / log->slot_length] += weight;
}

static void probe_once(struct speed_probe *probe, double weight)
{
	double speed = move_to_program(probe, weight) ? measure_speed() : 0;

	/* So that it does not wake on the program's CPU only to read counters. */
	sched_setaffinity(0, sizeof(probe->allowed), &probe->allowed);
	if (!speed)
		return;
	add_to_log(probe, speed, weight);
	probe->probes++;
	probe->weights += weight;
	probe->squared_weights += weight * weight;
	probe->speeds += weight * speed;
	probe->squared_speeds += weight * speed * speed;
}

static bool is_stopped_within(const struct speed_probe *probe, double nanoseconds)
{
	struct pollfd stop = { probe->stop, POLLIN };
	struct timespec time = { (time_t)(nanoseconds / SECOND), (long)fmod(nanoseconds, SECOND) };

	return ppoll(&stop, 1, &time, NULL) != 0;
}

static void *keep_probing(void *context)
{
	struct speed_probe *probe = context;

	if (is_stopped_within(probe, probe->delay))
		return NULL;
	double start = read_clock(CLOCK_MONOTONIC);

	probe->log = (struct speed_log){ (uint64_t)start, (uint64_t)SHORTEST_WAIT };
	read_cpus(probe);
	for (double wait = SHORTEST_WAIT; !is_stopped_within(probe, wait);) {
		double before = read_clock(CLOCK_THREAD_CPUTIME_ID);
		double weight = read_cpus(probe);
		double reading = read_clock(CLOCK_THREAD_CPUTIME_ID) - before;

		if (weight)
			probe_once(probe, weight);
		wait = fmin((read_clock(CLOCK_MONOTONIC) - start) * WAIT_SHARE, LONGEST_WAIT);
		wait = fmax(fmax(wait, SHORTEST_WAIT), reading * WAIT_PER_READING);
	}
	return NULL;
}

/* CPUs that we may not use are left alone: they may have been set aside for the program. */
static void watch_cpus(struct speed_probe *probe, struct perf_evsel *selector)
{
	const struct perf_event_attr *attr = perf_evsel__attr(selector);

	if (!attr_counts_time(attr) && !attr_counts_cycles(attr))
		return;
	for (int i = 0; i < perf_cpu_map__nr(perf_evsel__cpus(selector)); i++) {
		struct watched_cpu cpu = { selector, i };

		if (number_of(&cpu) >= 0 && CPU_ISSET(number_of(&cpu), &probe->allowed))
			VECTOR_PUSH(&probe->cpus, cpu);
	}
}

static void destroy(struct speed_probe *probe)
{
	close_descriptor_at(&probe->stop);
	VECTOR_DEINIT(&probe->cpus);
	free(probe);
}

/* Signals are for the recorder's own thread, whose waits they end. */
static bool start_thread(struct speed_probe *probe)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(&probe->thread, NULL, keep_probing, probe);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !failure;
}

struct speed_probe *speed_probe_start(const struct sampler *sampler, uint64_t delay)
{
	struct speed_probe *probe = xcalloc(1, sizeof(*probe));

	*probe = (struct speed_probe){ .stop = eventfd(0, EFD_CLOEXEC), .delay = delay };
	if (run_loop() && sched_getaffinity(0, sizeof(probe->allowed), &probe->allowed) == 0)
		VECTOR_FOR_EACH (set, &sampler->sets)
			watch_cpus(probe, perf_evlist__next(set->list, NULL));
	if (probe->stop >= 0 && probe->cpus.count && start_thread(probe))
		return probe;
	destroy(probe);
	return NULL;
}

void speed_probe_reserve_note(struct notes *notes)
{
	speed_log_write(&(struct speed_log){ 0 }, notes);
}

void speed_probe_stop(struct speed_probe *probe, struct notes *notes)
{
	if (!probe)
		return;
	/* It may be waiting for a CPU that a real-time thread never gives up. */
	pthread_setaffinity_np(probe->thread, sizeof(probe->allowed), &probe->allowed);
	eventfd_write(probe->stop, 1);
	pthread_join(probe->thread, NULL);
	if (probe->probes >= FEWEST_PROBES) {
		double mean = probe->speeds / probe->weights;
		double variance = fmax(probe->squared_speeds / probe->weights - mean * mean, 0);

		probe->log.error = sqrt(variance * probe->squared_weights) / probe->speeds;
		for (size_t i = 0; i < SPEED_SLOTS; i++)
			probe->log.speeds[i] /= probe->slot_weights[i] ?: 1;
		speed_log_write(&probe->log, notes);
	}
	destroy(probe);
}
