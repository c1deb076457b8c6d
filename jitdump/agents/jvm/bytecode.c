// SPDX-License-Identifier: MIT
#include "class_file.h"

#include <classfile_constants.h>
#include <stdbool.h>

enum operands { NONE, LOCAL, NUMBER, CONSTANT, BRANCH, INCREMENT, ARRAY_TYPE, SWITCH };

#define PLAIN(name) [JVM_OPC_##name] = { #name, NONE }
#define WITH(name, operands) [JVM_OPC_##name] = { #name, operands }

/* clang-format off */
static const struct opcode {
	const char *name;
	enum operands operands;
} opcodes[UINT8_MAX + 1] = {
	PLAIN(nop), PLAIN(aconst_null), PLAIN(iconst_m1), PLAIN(iconst_0), PLAIN(iconst_1),
	PLAIN(iconst_2), PLAIN(iconst_3), PLAIN(iconst_4), PLAIN(iconst_5), PLAIN(lconst_0),
	PLAIN(lconst_1), PLAIN(fconst_0), PLAIN(fconst_1), PLAIN(fconst_2), PLAIN(dconst_0),
	PLAIN(dconst_1), WITH(bipush, NUMBER), WITH(sipush, NUMBER), WITH(ldc, CONSTANT),
	WITH(ldc_w, CONSTANT), WITH(ldc2_w, CONSTANT), WITH(iload, LOCAL), WITH(lload, LOCAL),
	WITH(fload, LOCAL), WITH(dload, LOCAL), WITH(aload, LOCAL), PLAIN(iload_0), PLAIN(iload_1),
	PLAIN(iload_2), PLAIN(iload_3), PLAIN(lload_0), PLAIN(lload_1), PLAIN(lload_2),
	PLAIN(lload_3), PLAIN(fload_0), PLAIN(fload_1), PLAIN(fload_2), PLAIN(fload_3),
	PLAIN(dload_0), PLAIN(dload_1), PLAIN(dload_2), PLAIN(dload_3), PLAIN(aload_0),
	PLAIN(aload_1), PLAIN(aload_2), PLAIN(aload_3), PLAIN(iaload), PLAIN(laload), PLAIN(faload),
	PLAIN(daload), PLAIN(aaload), PLAIN(baload), PLAIN(caload), PLAIN(saload),
	WITH(istore, LOCAL), WITH(lstore, LOCAL), WITH(fstore, LOCAL), WITH(dstore, LOCAL),
	WITH(astore, LOCAL), PLAIN(istore_0), PLAIN(istore_1), PLAIN(istore_2), PLAIN(istore_3),
	PLAIN(lstore_0), PLAIN(lstore_1), PLAIN(lstore_2), PLAIN(lstore_3), PLAIN(fstore_0),
	PLAIN(fstore_1), PLAIN(fstore_2), PLAIN(fstore_3), PLAIN(dstore_0), PLAIN(dstore_1),
	PLAIN(dstore_2), PLAIN(dstore_3), PLAIN(astore_0), PLAIN(astore_1), PLAIN(astore_2),
	PLAIN(astore_3), PLAIN(iastore), PLAIN(lastore), PLAIN(fastore), PLAIN(dastore),
	PLAIN(aastore), PLAIN(bastore), PLAIN(castore), PLAIN(sastore), PLAIN(pop), PLAIN(pop2),
	PLAIN(dup), PLAIN(dup_x1), PLAIN(dup_x2), PLAIN(dup2), PLAIN(dup2_x1), PLAIN(dup2_x2),
	PLAIN(swap), PLAIN(iadd), PLAIN(ladd), PLAIN(fadd), PLAIN(dadd), PLAIN(isub), PLAIN(lsub),
	PLAIN(fsub), PLAIN(dsub), PLAIN(imul), PLAIN(lmul), PLAIN(fmul), PLAIN(dmul), PLAIN(idiv),
	PLAIN(ldiv), PLAIN(fdiv), PLAIN(ddiv), PLAIN(irem), PLAIN(lrem), PLAIN(frem), PLAIN(drem),
	PLAIN(ineg), PLAIN(lneg), PLAIN(fneg), PLAIN(dneg), PLAIN(ishl), PLAIN(lshl), PLAIN(ishr),
	PLAIN(lshr), PLAIN(iushr), PLAIN(lushr), PLAIN(iand), PLAIN(land), PLAIN(ior), PLAIN(lor),
	PLAIN(ixor), PLAIN(lxor), WITH(iinc, INCREMENT), PLAIN(i2l), PLAIN(i2f), PLAIN(i2d),
	PLAIN(l2i), PLAIN(l2f), PLAIN(l2d), PLAIN(f2i), PLAIN(f2l), PLAIN(f2d), PLAIN(d2i),
	PLAIN(d2l), PLAIN(d2f), PLAIN(i2b), PLAIN(i2c), PLAIN(i2s), PLAIN(lcmp), PLAIN(fcmpl),
	PLAIN(fcmpg), PLAIN(dcmpl), PLAIN(dcmpg), WITH(ifeq, BRANCH), WITH(ifne, BRANCH),
	WITH(iflt, BRANCH), WITH(ifge, BRANCH), WITH(ifgt, BRANCH), WITH(ifle, BRANCH),
	WITH(if_icmpeq, BRANCH), WITH(if_icmpne, BRANCH), WITH(if_icmplt, BRANCH),
	WITH(if_icmpge, BRANCH), WITH(if_icmpgt, BRANCH), WITH(if_icmple, BRANCH),
	WITH(if_acmpeq, BRANCH), WITH(if_acmpne, BRANCH), WITH(goto, BRANCH), WITH(jsr, BRANCH),
	WITH(ret, LOCAL), WITH(tableswitch, SWITCH), WITH(lookupswitch, SWITCH), PLAIN(ireturn),
	PLAIN(lreturn), PLAIN(freturn), PLAIN(dreturn), PLAIN(areturn), PLAIN(return),
	WITH(getstatic, CONSTANT), WITH(putstatic, CONSTANT), WITH(getfield, CONSTANT),
	WITH(putfield, CONSTANT), WITH(invokevirtual, CONSTANT), WITH(invokespecial, CONSTANT),
	WITH(invokestatic, CONSTANT), WITH(invokeinterface, CONSTANT),
	WITH(invokedynamic, CONSTANT), WITH(new, CONSTANT), WITH(newarray, ARRAY_TYPE),
	WITH(anewarray, CONSTANT), PLAIN(arraylength), PLAIN(athrow), WITH(checkcast, CONSTANT),
	WITH(instanceof, CONSTANT), PLAIN(monitorenter), PLAIN(monitorexit), PLAIN(wide),
	WITH(multianewarray, CONSTANT), WITH(ifnull, BRANCH), WITH(ifnonnull, BRANCH),
	WITH(goto_w, BRANCH), WITH(jsr_w, BRANCH),
};
/* clang-format on */

static const uint8_t fixed_lengths[UINT8_MAX + 1] = JVM_OPCODE_LENGTH_INITIALIZER;

static int32_t signed_number(struct bytes code, size_t at, size_t width)
{
	uint32_t number = bytes_number(code, at, width);

	return width == 1 ? (int8_t)number : width == 2 ? (int16_t)number : (int32_t)number;
}

/* A switch's operands are aligned to four bytes, and start with the default target. */
static size_t switch_operands(size_t at)
{
	return (at + 4) & ~(size_t)3;
}

static uint32_t switch_cases(struct bytes code, size_t at)
{
	uint32_t first = bytes_number(code, switch_operands(at) + 4, 4);

	if (code.data[at] == JVM_OPC_lookupswitch)
		return first;
	return bytes_number(code, switch_operands(at) + 8, 4) - first + 1;
}

size_t bytecode_length(struct bytes code, size_t at)
{
	uint64_t length = fixed_lengths[code.data[at]] ?: 1;

	if (code.data[at] == JVM_OPC_wide)
		length = bytes_number(code, at + 1, 1) == JVM_OPC_iinc ? 6 : 4;
	else if (code.data[at] == JVM_OPC_tableswitch)
		length = switch_operands(at) - at + 12 + UINT64_C(4) * switch_cases(code, at);
	else if (code.data[at] == JVM_OPC_lookupswitch)
		length = switch_operands(at) - at + 8 + UINT64_C(8) * switch_cases(code, at);
	return length < code.size - at ? length : code.size - at;
}

static const char *array_type_name(uint8_t type)
{
	static const char *const names[] = {
		[JVM_T_BOOLEAN] = "boolean", [JVM_T_CHAR] = "char", [JVM_T_FLOAT] = "float",
		[JVM_T_DOUBLE] = "double",   [JVM_T_BYTE] = "byte", [JVM_T_SHORT] = "short",
		[JVM_T_INT] = "int",	     [JVM_T_LONG] = "long",
	};

	return type >= JVM_T_BOOLEAN && type <= JVM_T_LONG ? names[type] : "?";
}

void bytecode_print(FILE *out, struct bytes code, size_t at, const struct constant_pool *pool)
{
	bool is_wide = code.data[at] == JVM_OPC_wide;
	uint8_t number = bytes_number(code, at + is_wide, 1);
	const struct opcode *opcode = &opcodes[number];
	size_t operand = at + is_wide + 1, local_width = 1 + is_wide;
	size_t width = fixed_lengths[number] - 1;

	fputs(opcode->name ?: "?", out);
	fputs(is_wide ? "_w" : "", out);
	fputs(opcode->operands == NONE ? "" : ": ", out);
	switch (opcode->operands) {
	case NONE:
		break;
	case LOCAL:
		fprintf(out, "%u", (unsigned)bytes_number(code, operand, local_width));
		break;
	case INCREMENT:
		fprintf(out, "%u, %d", (unsigned)bytes_number(code, operand, local_width),
			signed_number(code, operand + local_width, local_width));
		break;
	case NUMBER:
		fprintf(out, "%d", signed_number(code, operand, width));
		break;
	case CONSTANT:
		constant_pool_print(out, pool, bytes_number(code, operand, width == 1 ? 1 : 2));
		break;
	case BRANCH:
		fprintf(out, "%ld", (long)at + signed_number(code, operand, width));
		break;
	case ARRAY_TYPE:
		fputs(array_type_name(bytes_number(code, operand, 1)), out);
		break;
	case SWITCH:
		fprintf(out, "%u cases, default %ld", switch_cases(code, at),
			(long)at + signed_number(code, switch_operands(at), 4));
		break;
	}
}
