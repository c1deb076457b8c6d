// SPDX-License-Identifier: MIT
/*
 * Starting or joining the dump of this process.
 *
 * perf reads only the file named jit-PID.dump, so every writer of a process appends to that one:
 * other engines, other copies of this library, and the program that it execs. They share no memory,
 * so they meet in the header of the notes file, which says whose the dump is and hands each a
 * number that keeps its code indices and its code dump apart.
 */
#include "internal.h"

#include <elf.h>
#include <sys/file.h>

#if defined(__x86_64__)
#define HOST_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define HOST_MACHINE EM_AARCH64
#elif defined(__i386__)
#define HOST_MACHINE EM_386
#elif defined(__arm__)
#define HOST_MACHINE EM_ARM
#elif defined(__riscv)
#define HOST_MACHINE EM_RISCV
#elif defined(__powerpc64__)
#define HOST_MACHINE EM_PPC64
#elif defined(__s390__)
#define HOST_MACHINE EM_S390
#else
#define HOST_MACHINE EM_NONE
#endif

enum { WRITER_SHIFT = 40, FIELDS_FROM_NAME_TO_START_TIME = 20 };

static void read_text(const char *path, char *text, size_t size)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = descriptor < 0 ? 0 : read(descriptor, text, size - 1);

	text[length < 0 ? 0 : length] = '\0';
	if (descriptor >= 0)
		close(descriptor);
}

static uint64_t hash_word(uint64_t hash, const char *word)
{
	for (; word && *word > ' '; word++)
		hash = (hash ^ (unsigned char)*word) * 0x100000001b3;
	return hash;
}

/* The boot, the pid namespace and the start time: all last through an exec. */
static uint64_t process_identity(void)
{
	char text[1024];
	struct stat space;
	uint64_t hash = stat("/proc/self/ns/pid", &space) == 0 ? space.st_ino : 0;

	read_text("/proc/sys/kernel/random/boot_id", text, sizeof(text));
	hash = hash_word(hash, text);
	read_text("/proc/self/stat", text, sizeof(text));
	const char *field = strrchr(text, ')');

	for (int i = 0; field && i < FIELDS_FROM_NAME_TO_START_TIME; i++)
		field = strchr(field + 1, ' ');
	return hash_word(hash, field ? field + 1 : NULL);
}

/* Whether another JIT in this process, which does not use this library, has it as its marker. */
static bool is_mapped(const char *path)
{
	char line[PATH_MAX + 128];
	bool is_found = false;
	FILE *maps = access(path, F_OK) == 0 ? fopen("/proc/self/maps", "re") : NULL;

	while (maps && !is_found && fgets(line, sizeof(line), maps)) {
		const char *name = strstr(line, path);

		is_found = name && name[strlen(path)] == '\n';
	}
	if (maps)
		fclose(maps);
	return is_found;
}

static int append_once(struct jitlib_file *file, const void *data, size_t size)
{
	return jitlib_file_append(file, data, size, jitlib_size_limit(), NULL);
}

/* Makes the parent's records the child's. Returns the size of those that are whole. */
static size_t adopt_records(char *records, size_t size, uint32_t pid)
{
	struct dump_thread thread = { pid, pid };
	struct dump_record record;
	size_t at = sizeof(struct dump_header);

	memcpy(records + offsetof(struct dump_header, pid), &pid, sizeof(pid));
	for (; size - at >= sizeof(record) + sizeof(thread); at += record.size) {
		memcpy(&record, records + at, sizeof(record));
		if (record.size < sizeof(record) || record.size > size - at)
			break;
		if (record.kind == DUMP_LOAD || record.kind == DUMP_MOVE)
			memcpy(records + at + sizeof(record), &thread, sizeof(thread));
	}
	return at;
}

/* A private copy of a file's start. It needs no malloc(), which a fork handler should avoid. */
static char *map_copy(const struct jitlib_file *file, uint64_t size, size_t least)
{
	uint64_t actual;

	errno = EBADF;
	if (jitlib_file_size(file, &actual) || size < least || size > actual)
		return MAP_FAILED;
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file->descriptor, 0);
}

/* Records keep their times and their places in the files, so ids stay good in the child. */
static int copy_parent(struct jitlib_dump *dump, const struct jitlib_dump *parent,
		       struct notes_header *header)
{
	struct notes_header old;
	size_t size = parent->records_at_fork;
	char *copy = map_copy(&parent->records, size, sizeof(struct dump_header));

	if (copy == MAP_FAILED)
		return errno;
	int number = append_once(&dump->records, copy, adopt_records(copy, size, dump->pid));

	munmap(copy, size);
	if (number)
		return number;
	size = parent->notes_at_fork;
	copy = map_copy(&parent->notes, size, sizeof(old));
	if (copy == MAP_FAILED)
		return errno;
	memcpy(&old, copy, sizeof(old));
	header->dump_time = old.dump_time;
	header->inherited_writers = old.inherited_writers + old.writers;
	memcpy(copy, header, sizeof(*header));
	number = append_once(&dump->notes, copy, size);
	munmap(copy, size);
	return number;
}

static int start_files(struct jitlib_dump *dump, const struct jitlib_dump *parent,
		       struct notes_header *header)
{
	struct dump_header first = { .magic = DUMP_MAGIC,
				     .version = DUMP_VERSION,
				     .size = sizeof(first),
				     .elf_machine = HOST_MACHINE,
				     .pid = dump->pid,
				     .time = jitlib_now() };

	if (!parent && is_mapped(dump->records.path))
		return EBUSY;
	int number = jitlib_file_replace(&dump->records);

	if (number)
		return number;
	if (ftruncate(dump->notes.descriptor, 0) != 0)
		return errno;
	if (parent)
		return copy_parent(dump, parent, header);
	header->dump_time = first.time;
	number = append_once(&dump->records, &first, sizeof(first));
	return number ? number : append_once(&dump->notes, header, sizeof(*header));
}

/* With the notes file locked. */
static int join_files(struct jitlib_dump *dump, const struct jitlib_dump *parent)
{
	struct notes_header header = { .version = NOTES_VERSION,
				       .size = sizeof(header),
				       .process = process_identity() };
	struct notes_header found;
	int notes = dump->notes.descriptor;

	memcpy(header.magic, NOTES_MAGIC, sizeof(header.magic));
	if (pread(notes, &found, sizeof(found), 0) == sizeof(found) &&
	    memcmp(&found, &header, offsetof(struct notes_header, dump_time)) == 0 &&
	    jitlib_file_open(&dump->records, O_APPEND) == 0) {
		header = found;
	} else {
		int number = start_files(dump, parent, &header);

		if (number)
			return number;
	}
	dump->writer = ++header.writers;
	dump->last_code_index = (uint64_t)(header.inherited_writers + header.writers - 1)
				<< WRITER_SHIFT;
	if (pwrite(notes, &header, sizeof(header), 0) < 0 || fcntl(notes, F_SETFL, O_APPEND) != 0)
		return errno;
	return 0;
}

static int lock_notes(struct jitlib_dump *dump)
{
	int number = jitlib_file_open(&dump->notes, O_CREAT | O_EXCL);

	if (number == EEXIST && jitlib_file_open(&dump->notes, 0) == 0)
		number = 0;
	if (number == EEXIST && unlink(dump->notes.path) == 0)
		number = jitlib_file_open(&dump->notes, O_CREAT | O_EXCL);
	/* On a file system with no locks, only writers that open at the same moment can clash. */
	while (!number && flock(dump->notes.descriptor, LOCK_EX) != 0 && errno == EINTR)
		continue;
	return number;
}

void jitlib_dump_open(struct jitlib_dump *dump, const char *directory,
		      const struct jitlib_dump *parent, struct jitlib_error *error)
{
	*dump = (struct jitlib_dump){ .pid = (uint32_t)getpid() };
	int number = jitlib_file_name(&dump->notes, directory, 1, NOTES_SUFFIX);

	if (!number)
		number = jitlib_file_name(&dump->records, directory, 1, ".dump");
	if (!number)
		number = lock_notes(dump);
	if (number) {
		jitlib_fail(error, number, "cannot create", dump->notes.path);
		return;
	}
	number = join_files(dump, parent);
	flock(dump->notes.descriptor, LOCK_UN);
	if (number) {
		jitlib_fail(error, number,
			    number == EBUSY ? "another JIT is writing" : "cannot create",
			    dump->records.path);
		return;
	}
	/* perf records only executable mappings, and learns of the dump from this one. */
	void *marker =
		mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump->records.descriptor, 0);

	if (marker == MAP_FAILED)
		jitlib_fail(error, errno, "cannot map as executable", dump->records.path);
	else
		dump->marker = marker;
}

void jitlib_dump_close(struct jitlib_dump *dump)
{
	if (dump->marker)
		munmap(dump->marker, 1);
	dump->marker = NULL;
	jitlib_file_close(&dump->records);
	jitlib_file_close(&dump->notes);
}
