// SPDX-License-Identifier: MIT
/*
 * The JIT. All that it does for the profiler is to remember where each bytecode's machine code
 * starts, pass that on in describe(), and put a scope around each phase.
 */
#include "backend.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __aarch64__
static const struct backend *const backend = &arm64_backend;
#else
static const struct backend *const backend = &x86_64_backend;
#endif

enum { NO_REGISTER = -1, FUNCTION_ALIGNMENT = 64 };

/* A branch that ends at end and goes to *offset in the function, which may not be emitted yet. */
struct relocation {
	size_t end;
	const struct function *function;
	const size_t *offset;
};

struct compiler {
	struct program *program;
	struct function *function;
	struct code code;
	struct relocation *relocations;
	size_t relocation_count;
};

/*
 * Where a value lives: a register, or else a word of the frame. The frame has a word for each local
 * and each stack slot. A local with a register keeps the caller's value of that register there.
 */
struct place {
	int reg;
	int word;
};

static struct place in_register(int reg)
{
	return (struct place){ reg, 0 };
}

static struct place local_place(const struct compiler *compiler, int local)
{
	int index = compiler->function->locals[local].register_index;

	return (struct place){ index < 0 ? NO_REGISTER : backend->local_registers[index], local };
}

static struct place slot_place(const struct compiler *compiler, int slot)
{
	int reg = slot < backend->slot_register_count ? backend->slot_registers[slot] : NO_REGISTER;

	return (struct place){ reg, compiler->function->local_count + slot };
}

/* A register with the value: its own, or else the one offered. */
static int fetch(struct compiler *compiler, struct place from, int offered)
{
	if (from.reg != NO_REGISTER)
		return from.reg;
	backend->load_frame(&compiler->code, offered, from.word);
	return offered;
}

static int register_for(struct place place)
{
	return place.reg != NO_REGISTER ? place.reg : backend->scratch[0];
}

static void copy(struct compiler *compiler, struct place to, struct place from)
{
	int reg = fetch(compiler, from, register_for(to));

	if (to.reg != NO_REGISTER)
		backend->move(&compiler->code, to.reg, reg);
	else
		backend->store_frame(&compiler->code, to.word, reg);
}

static void save(struct compiler *compiler, struct place place)
{
	if (place.reg != NO_REGISTER)
		backend->store_frame(&compiler->code, place.word, place.reg);
}

static void restore(struct compiler *compiler, struct place place)
{
	if (place.reg != NO_REGISTER)
		backend->load_frame(&compiler->code, place.reg, place.word);
}

static void emit_constant(struct compiler *compiler, struct place to, uint64_t value)
{
	backend->constant(&compiler->code, register_for(to), value);
	copy(compiler, to, in_register(register_for(to)));
}

static void emit_branch(struct compiler *compiler, enum opcode opcode, int condition,
			const struct function *function, const size_t *offset)
{
	backend->branch(&compiler->code, opcode, condition);
	APPEND(compiler->relocations, compiler->relocation_count,
	       (struct relocation){ compiler->code.size, function, offset });
}

static void emit_call(struct compiler *compiler, const struct bytecode *bytecode)
{
	static const size_t entry = 0;
	const struct function *callee = &compiler->program->functions[bytecode->operand];
	int argument_count = bytecode->opcode == OP_CALL ? callee->parameter_count : 1;
	int first = bytecode->depth - argument_count;

	for (int slot = 0; slot < first; slot++)
		save(compiler, slot_place(compiler, slot));
	for (int i = 0; i < argument_count; i++)
		copy(compiler, slot_place(compiler, i), slot_place(compiler, first + i));
	if (bytecode->opcode == OP_CALL) {
		emit_branch(compiler, OP_CALL, 0, callee, &entry);
		copy(compiler, slot_place(compiler, first), in_register(backend->scratch[0]));
	} else {
		backend->call_helper(&compiler->code,
				     bytecode->opcode == OP_PRINT ? print_integer : print_float);
	}
	for (int slot = 0; slot < first; slot++)
		restore(compiler, slot_place(compiler, slot));
}

static void emit_operation(struct compiler *compiler, enum opcode opcode, struct place first,
			   struct place second)
{
	int left = fetch(compiler, first, backend->scratch[0]);
	int right = opcodes[opcode].pops == 2 ? fetch(compiler, second, backend->scratch[1]) : left;

	backend->operate(&compiler->code, opcode, left, right);
	if (opcodes[opcode].pushes)
		copy(compiler, first, in_register(left));
}

static void emit_bytecode(struct compiler *compiler, const struct bytecode *bytecode)
{
	const struct function *function = compiler->function;
	enum opcode opcode = bytecode->opcode;
	/* The first value that it pops, which is also where its result goes, and the next. */
	struct place first = slot_place(compiler, bytecode->depth - opcodes[opcode].pops);
	struct place second = slot_place(compiler, bytecode->depth - opcodes[opcode].pops + 1);

	switch (opcode) {
	case OP_PUSH:
		emit_constant(compiler, first, bytecode->operand);
		break;
	case OP_GET:
		copy(compiler, first, local_place(compiler, bytecode->operand));
		break;
	case OP_SET:
		copy(compiler, local_place(compiler, bytecode->operand), first);
		break;
	case OP_DUP:
		copy(compiler, second, first);
		break;
	case OP_DROP:
		break;
	case OP_JUMP:
	case OP_JUMP_IF:
	case OP_JUMP_UNLESS:
		emit_branch(compiler, opcode,
			    opcode == OP_JUMP ? 0 : fetch(compiler, first, backend->scratch[0]),
			    function, &function->bytecodes[bytecode->operand].offset);
		break;
	case OP_CALL:
	case OP_PRINT:
	case OP_FPRINT:
		emit_call(compiler, bytecode);
		break;
	case OP_RETURN:
		copy(compiler, in_register(backend->scratch[0]), first);
		if (bytecode != &function->bytecodes[function->bytecode_count - 1])
			emit_branch(compiler, OP_JUMP, 0, function, &function->epilog_offset);
		break;
	default:
		emit_operation(compiler, opcode, first, second);
	}
}

static void emit_function(struct compiler *compiler, struct function *function)
{
	struct code *code = &compiler->code;

	while (code->size % FUNCTION_ALIGNMENT)
		emit_byte(code, 0);
	compiler->function = function;
	function->start = code->size;

	backend->enter(code, (function->local_count + function->most_depth + 1) & ~1);
	for (int i = 0; i < function->local_count; i++) {
		save(compiler, local_place(compiler, i));
		if (i < function->parameter_count)
			copy(compiler, local_place(compiler, i), slot_place(compiler, i));
		else
			emit_constant(compiler, local_place(compiler, i), 0);
	}
	for (size_t i = 0; i < function->bytecode_count; i++) {
		function->bytecodes[i].offset = code->size - function->start;
		if (function->bytecodes[i].depth >= 0)
			emit_bytecode(compiler, &function->bytecodes[i]);
	}
	function->epilog_offset = code->size - function->start;
	for (int i = 0; i < function->local_count; i++)
		restore(compiler, local_place(compiler, i));
	backend->leave(code);
	function->size = code->size - function->start;
}

static void compile_function(struct compiler *compiler, struct function *function)
{
	perfcy_scope_begin("find blocks");
	perfcy_count("blocks", count_blocks(function));
	perfcy_scope_end("find blocks");

	perfcy_scope_begin("allocate registers");
	allocate_registers(function, backend->local_register_count);
	perfcy_count("registers", function->registers_used);
	perfcy_scope_end("allocate registers");

	perfcy_scope_begin("emit");
	emit_function(compiler, function);
	perfcy_count("bytecodes", function->bytecode_count);
	perfcy_count("bytes", function->size);
	perfcy_scope_end("emit");
}

static void relocate(const struct compiler *compiler, uint8_t *code)
{
	for (size_t i = 0; i < compiler->relocation_count; i++) {
		const struct relocation *relocation = &compiler->relocations[i];
		size_t target = relocation->function->start + *relocation->offset;

		if (!backend->relocate(code + relocation->end, code + target))
			fail("the program is too big: a branch cannot reach its target");
	}
	perfcy_count("branches", compiler->relocation_count);
}

/* Puts the code where it can run. Its memory is never writable and executable at once. */
static void install(const struct compiler *compiler)
{
	size_t size = compiler->code.size;

	perfcy_scope_begin("reserve");
	uint8_t *code =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (code == MAP_FAILED)
		fail("cannot reserve memory for code: %s", strerror(errno));
	perfcy_scope_end("reserve");

	perfcy_scope_begin("copy");
	memcpy(code, compiler->code.bytes, size);
	perfcy_count("bytes", size);
	perfcy_scope_end("copy");

	perfcy_scope_begin("relocate");
	relocate(compiler, code);
	perfcy_scope_end("relocate");

	perfcy_scope_begin("protect");
	if (mprotect(code, size, PROT_READ | PROT_EXEC) != 0)
		fail("cannot make the code executable: %s", strerror(errno));
	perfcy_scope_end("protect");

	perfcy_scope_begin("flush");
	__builtin___clear_cache((char *)code, (char *)code + size);
	perfcy_scope_end("flush");

	compiler->program->code = code;
	compiler->program->code_size = size;
}

/*
 * Tells the profiler about a function, once its code is final and executable. Each offset gets a
 * source line and then a bytecode: the bytecode wins, unless the code dump is turned off.
 */
static void describe(struct perfcy_jit *jit, const struct program *program,
		     const struct function *function)
{
	struct perfcy_function *description = perfcy_function_begin(jit, function->name);

	if (!description)
		return;
	perfcy_function_line(description, 0, program->path, function->line);
	perfcy_function_label(description, 0, "Prolog");
	for (size_t i = 0; i < function->bytecode_count; i++) {
		const struct bytecode *bytecode = &function->bytecodes[i];
		const char *name = opcodes[bytecode->opcode].name;

		perfcy_function_line(description, bytecode->offset, program->path, bytecode->line);
		if (bytecode->operand_text)
			perfcy_function_bytecodef(description, bytecode->offset, i, "%s: %s", name,
						  bytecode->operand_text);
		else
			perfcy_function_bytecode(description, bytecode->offset, i, name);
	}
	perfcy_function_label(description, function->epilog_offset, "Epilog");
	perfcy_function_load(description, program->code + function->start, function->size);
}

void compile(struct program *program, struct perfcy_jit *jit)
{
	struct compiler compiler = { .program = program };

#if !defined(__x86_64__) && !defined(__aarch64__)
	fail("there is no back end for this architecture; use --interpret");
#endif
	if (!program->function_count)
		return;
	for (size_t i = 0; i < program->function_count; i++)
		compile_function(&compiler, &program->functions[i]);
	perfcy_count("functions", program->function_count);

	perfcy_scope_begin("install");
	install(&compiler);
	perfcy_scope_end("install");

	perfcy_scope_begin("describe");
	for (size_t i = 0; i < program->function_count; i++)
		describe(jit, program, &program->functions[i]);
	perfcy_scope_end("describe");

	free(compiler.code.bytes);
	free(compiler.relocations);
}
