// SPDX-License-Identifier: MIT
#include "methods.h"

#include "class_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* What JVMTI says of a method. It allocates each pointer, and any may be missing. */
struct facts {
	char *name, *descriptor, *class_signature, *source_file;
	unsigned char *code, *pool;
	jint code_size, pool_size, pool_count, line_count;
	jvmtiLineNumberEntry *lines;
};

void methods_init(struct methods *methods, jvmtiEnv *jvmti, const char *folder)
{
	char *absolute = realpath(folder, NULL);

	*methods = (struct methods){ .jvmti = jvmti, .descriptor = -1 };
	/* An earlier process may have had this pid. */
	for (unsigned number = 0; absolute && methods->descriptor < 0; number++) {
		free(methods->path);
		if (asprintf(&methods->path, "%s/jit-%d-java%.0u-codedump.txt", absolute, getpid(),
			     number) < 0)
			break;
		methods->descriptor =
			open(methods->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (methods->descriptor < 0 && errno != EEXIST)
			break;
	}
	free(absolute);
}

static bool gather_facts(jvmtiEnv *jvmti, jmethodID id, struct facts *facts)
{
	jclass class;

	if ((*jvmti)->GetMethodName(jvmti, id, &facts->name, &facts->descriptor, NULL) ||
	    (*jvmti)->GetMethodDeclaringClass(jvmti, id, &class) ||
	    (*jvmti)->GetClassSignature(jvmti, class, &facts->class_signature, NULL))
		return false;
	if ((*jvmti)->GetBytecodes(jvmti, id, &facts->code_size, &facts->code)) {
		facts->code_size = 0; /* a native method */
		return true;
	}
	if ((*jvmti)->GetConstantPool(jvmti, class, &facts->pool_count, &facts->pool_size,
				      &facts->pool))
		facts->pool_count = facts->pool_size = 0;
	if ((*jvmti)->GetSourceFileName(jvmti, class, &facts->source_file) ||
	    (*jvmti)->GetLineNumberTable(jvmti, id, &facts->line_count, &facts->lines))
		facts->line_count = 0;
	return true;
}

static void release_facts(jvmtiEnv *jvmti, struct facts *facts)
{
	void *const allocated[] = { facts->name,	facts->descriptor, facts->class_signature,
				    facts->source_file, facts->code,	   facts->pool,
				    facts->lines };

	for (size_t i = 0; i < sizeof(allocated) / sizeof(allocated[0]); i++)
		(*jvmti)->Deallocate(jvmti, allocated[i]);
}

static struct bytes bytes_of(const char *text)
{
	return (struct bytes){ (const uint8_t *)text, strlen(text) };
}

static char *format_name(const struct facts *facts)
{
	char *name = NULL;
	size_t size;
	FILE *out = open_memstream(&name, &size);

	if (!out)
		return NULL;
	print_class_name(out, bytes_of(facts->class_signature));
	fputs(".", out);
	print_text(out, bytes_of(facts->name));
	print_parameters(out, bytes_of(facts->descriptor));
	fclose(out);
	return name;
}

/* Ends the line with "  @ java/util/Map.java:12". The table of lines need not be in order. */
static void print_position(FILE *out, const struct facts *facts, size_t index)
{
	const jvmtiLineNumberEntry *best = NULL;
	const char *package = facts->class_signature + 1, *slash = strrchr(package, '/');

	for (jint i = 0; i < facts->line_count; i++) {
		const jvmtiLineNumberEntry *entry = &facts->lines[i];

		if (entry->start_location <= (jlocation)index &&
		    (!best || entry->start_location >= best->start_location))
			best = entry;
	}
	if (best) {
		fputs("  @ ", out);
		print_text(out, (struct bytes){ (const uint8_t *)package,
						slash ? slash + 1 - package : 0 });
		print_text(out, bytes_of(facts->source_file));
		fprintf(out, ":%d", best->line_number);
	}
	fputs("\n", out);
}

/* out writes to *text. */
static void print_bytecodes(FILE *out, char *const *text, const struct facts *facts,
			    struct method *method)
{
	struct bytes code = { facts->code, facts->code_size };
	struct constant_pool pool;

	constant_pool_init(&pool, (struct bytes){ facts->pool, facts->pool_size },
			   facts->pool_count);
	for (size_t at = 0; at < code.size; at += bytecode_length(code, at)) {
		fprintf(out, "[%zu] ", at);
		long start = ftell(out);

		bytecode_print(out, code, at, &pool);
		enum slow_operation operation =
			fflush(out) == 0 ? slow_operation_of_bytecode(*text + start) : NOT_SLOW;

		method->bytecodes[method->bytecode_count++] = (struct bytecode){ at, operation };
		method->has_slow_operations |= operation != NOT_SLOW;
		print_position(out, facts, at);
	}
	constant_pool_deinit(&pool);
}

/* After a short write the count of lines is unknown, so nothing more is listed. */
static bool append(struct methods *methods, const char *text, size_t size)
{
	while (size) {
		ssize_t written = write(methods->descriptor, text, size);

		if (written < 0 && errno == EINTR)
			continue;
		if (written <= 0) {
			close(methods->descriptor);
			methods->descriptor = -1;
			return false;
		}
		text += written;
		size -= written;
	}
	return true;
}

static void list(struct methods *methods, const struct facts *facts, struct method *method)
{
	char *text = NULL;
	size_t size = 0;

	method->bytecodes = calloc(facts->code_size, sizeof(*method->bytecodes));
	FILE *out = method->bytecodes ? open_memstream(&text, &size) : NULL;

	if (!out)
		return;
	fprintf(out, "--- FUNCTION:%u [%s] ---\nProlog", methods->listed, method->name);
	print_position(out, facts, 0);
	print_bytecodes(out, &text, facts, method);
	fputs("Epilog\n\n", out);
	bool is_whole = !ferror(out);

	if (fclose(out) == 0 && is_whole && append(methods, text, size)) {
		method->prolog_line = methods->lines + 2;
		methods->lines += method->bytecode_count + 4;
		methods->listed++;
	}
	free(text);
}

static struct method *describe(struct methods *methods, jmethodID id)
{
	struct facts facts = { 0 };
	char *name = gather_facts(methods->jvmti, id, &facts) ? format_name(&facts) : NULL;
	struct method *method = name ? malloc(sizeof(*method)) : NULL;

	if (method) {
		*method = (struct method){ name, facts.code_size, .checked_at = methods->epoch };
		if (facts.code_size && methods->descriptor >= 0)
			list(methods, &facts, method);
	} else {
		free(name);
	}
	release_facts(methods->jvmti, &facts);
	return method;
}

/* A class that is redefined keeps its methods' ids. Instrumenting one changes its size. */
static bool was_redefined(struct methods *methods, jmethodID id, struct method *method)
{
	jvmtiEnv *jvmti = methods->jvmti;
	jlocation first, last;

	if (method->checked_at == methods->epoch)
		return false;
	method->checked_at = methods->epoch;
	return !(*jvmti)->GetMethodLocation(jvmti, id, &first, &last) &&
	       (size_t)last + 1 != method->code_size;
}

const struct method *methods_get(struct methods *methods, jmethodID id)
{
	void **known = key_table_value(&methods->by_id, id);

	if (known && (!*known || was_redefined(methods, id, *known)))
		*known = describe(methods, id);
	return known ? *known : NULL;
}

int method_find_bytecode(const struct method *method, int index)
{
	size_t low = 0, high = method->bytecode_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (method->bytecodes[middle].index <= index)
			low = middle + 1;
		else
			high = middle;
	}
	return (int)low - 1;
}
