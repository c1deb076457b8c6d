-- SPDX-License-Identifier: MIT
-- Gives a function that says which of a trace's recorded bytecodes each piece of its code is for.
--
-- LuaJIT keeps no such map, but its machine code is in the order of its IR, and the IR is in the
-- order of recording. Two things pin a machine instruction to the IR: a jump to a snapshot's exit,
-- and being the nth of a kind of which the code and the IR have equally many. What lies between two
-- pins gets the range of bytecodes between them.

local bit = require("bit")
local util = require("jit.util")
local vmdef = require("jit.vmdef")
local has_disassembler, disassembler = pcall(require, "jit.dis_" .. jit.arch)

local band, rshift = bit.band, bit.rshift
local find, match, sub = string.find, string.match, string.sub
local max, min, tonumber = math.max, math.min, tonumber

local function set_of(words)
  local set = {}
  for word in string.gmatch(words, "%S+") do set[word] = true end
  return set
end

local NUMBER_TYPE, GUARD_FLAG, PHI_FLAG, NO_REGISTER = 14, 0x80, 0x40, 0x80
local SUNK = { [253] = true, [254] = true }
local WITHOUT_CODE = set_of("NOP BASE PVAL LOOP PHI RENAME CARG USE")
local LOADS = set_of("ALOAD HLOAD ULOAD FLOAD XLOAD SLOAD VLOAD ALEN")
local COMPARISONS = set_of("LT GE LE GT ULT UGE ULE UGT EQ NE")
local CALLS = set_of("CALLN CALLA CALLL CALLS CALLXS POW MOD NEWREF TNEW TDUP SNEW XSNEW TOSTR STRTO BUFSTR")

-- The kinds, by machine mnemonic (x86-64, then arm64) and by IR opcode.
local MACHINE_KINDS = {
  addsd = "add", subsd = "subtract", mulsd = "multiply", divsd = "divide", sqrtsd = "math",
  roundsd = "math", ucomisd = "compare", imul = "integer multiply", jo = "overflow", jbe = "bounds",
  call = "call",
  fadd = "add", fsub = "subtract", fmul = "multiply", fdiv = "divide", fsqrt = "math",
  frintm = "math", frintp = "math", frintz = "math", fcmp = "compare", mul = "integer multiply",
  bvs = "overflow", bls = "bounds", bl = "call", blr = "call",
}
local NUMBER_KINDS = { ADD = "add", SUB = "subtract", MUL = "multiply", DIV = "divide" }
local OTHER_KINDS = {
  TOBIT = "add", MUL = "integer multiply", ADDOV = "overflow", SUBOV = "overflow",
  MULOV = "overflow", ABC = "bounds",
}
local INLINE_MATH = set_of("floor ceil trunc sqrt")

local function kind_of(ir)
  if ir.opcode == "FPMATH" then return INLINE_MATH[vmdef.irfpm[ir[2]]] and "math" or "call" end
  if CALLS[ir.opcode] then return "call" end
  if ir.is_number then return COMPARISONS[ir.opcode] and "compare" or NUMBER_KINDS[ir.opcode] end
  return OTHER_KINDS[ir.opcode]
end

-- The IR, and the place of its LOOP if it has one.
local function read_ir(trace)
  local all, loop = {}, nil
  for ref = 1, util.traceinfo(trace).nins do
    local mode, type, first, second, allocation = util.traceir(trace, ref)
    local at = 6 * rshift(type, 8)
    local ir = { first, second, opcode = match(sub(vmdef.irnames, at + 1, at + 6), "%S+") }
    local register = band(allocation, 0xff)
    ir.is_reference = { band(mode, 3) == 0, band(mode, 12) == 0 }
    ir.is_number, ir.is_phi = band(type, 31) == NUMBER_TYPE, band(type, PHI_FLAG) ~= 0
    ir.has_effect = band(type, GUARD_FLAG) ~= 0 or band(mode, 0x60) == 0x60
    ir.has_code = not WITHOUT_CODE[ir.opcode] and not SUNK[register]
      and (ir.has_effect or register < NO_REGISTER or allocation > 0xff)
    if ir.opcode == "LOOP" then loop = ref end
    all[ref] = ir
  end
  return all, loop
end

-- Whether an operand in the loop's body can stand for that one of the first iteration.
local function stands_for(all, copy, original)
  if copy == original then return true end
  if original < 1 or not all[original] then return false end
  local source = all[original].opcode
  return LOADS[source] or copy >= 1 and (all[copy].original == original or source == "CONV" and all[copy].is_phi)
end

local function is_copy(all, copy, original)
  if copy.opcode ~= original.opcode then return false end
  local function fits(mine, theirs)
    if not copy.is_reference[mine] then return copy[mine] == original[theirs] end
    return original.is_reference[theirs] and stands_for(all, copy[mine], original[theirs])
  end
  return fits(1, 1) and fits(2, 2) or fits(1, 2) and fits(2, 1)
end

-- Gives each IR instruction its step. The body of a loop repeats what varies in the first iteration.
local function assign_steps(all, loop, steps)
  local step, next_original = 1, 1
  for ref = 1, (loop or #all + 1) - 1 do
    while steps[step + 1] and steps[step + 1].ir_before < ref do step = step + 1 end
    all[ref].step = step
  end
  for ref = (loop or #all) + 1, #all do
    for original = next_original, WITHOUT_CODE[all[ref].opcode] and 0 or loop - 1 do
      if is_copy(all, all[ref], all[original]) then
        all[ref].original, all[ref].step, next_original = original, all[original].step, original + 1
        break
      end
    end
  end
end

-- The first IR of each snapshot, from 0, and the snapshot for the address of each exit.
local function read_snapshots(trace)
  local starts, exits = {}, {}
  for number = 0, util.traceinfo(trace).nexit - 1 do
    local address = util.traceexitstub(trace, number) or util.traceexitstub(number)
    starts[number] = util.tracesnap(trace, number)[0]
    if address then exits[address] = "exit " .. number end
  end
  return starts, exits
end

local function read_instructions(code, address, exits, from, to)
  local instructions = {}
  if not has_disassembler then return { { offset = from } } end
  local context = disassembler.create(code, address, function(line)
    local at, mnemonic = match(line, "^(%x+)%s+(%S+)")
    instructions[#instructions + 1] = {
      offset = (tonumber(sub(at, -8), 16) - address) % 2 ^ 32,
      kind = MACHINE_KINDS[mnemonic],
      exit = find(line, "->exit", 1, true) and tonumber(match(line, "(%d+)%s*$")),
    }
  end)
  context.hexdump, context.symtab = 0, exits
  context:disass(from, to - from)
  return instructions
end

-- Sets low and high, the bounds of its IR, on each instruction that can be pinned.
local function pin(instructions, all, first, last, snapshot_starts)
  local refs, counts, seen = {}, {}, {}
  for ref = first, last do
    local kind = all[ref].has_code and kind_of(all[ref])
    if kind then
      refs[kind] = refs[kind] or {}
      refs[kind][#refs[kind] + 1] = ref
    end
  end
  for i = 1, #instructions do
    local kind = instructions[i].kind
    if kind then counts[kind] = (counts[kind] or 0) + 1 end
  end
  for i = 1, #instructions do
    local instruction = instructions[i]
    local kind, exit = instruction.kind, instruction.exit
    if kind and refs[kind] and #refs[kind] == counts[kind] then
      seen[kind] = (seen[kind] or 0) + 1
      instruction.low, instruction.high = refs[kind][seen[kind]], refs[kind][seen[kind]]
    elseif exit then
      instruction.low = min(max(snapshot_starts[exit], first), last)
      instruction.high = max(min((snapshot_starts[exit + 1] or last + 1) - 1, last), instruction.low)
    end
  end
end

-- No instruction's IR is before that of an earlier one, or after that of a later one.
local function spread_bounds(instructions, first, last)
  for i = 1, #instructions do
    first = max(first, instructions[i].low or first)
    instructions[i].low = first
  end
  for i = #instructions, 1, -1 do
    last = min(last, instructions[i].high or last)
    instructions[i].high = last
  end
end

local function steps_between(all, low, high, step_count)
  local first, last
  for ref = min(low, high), max(low, high) do
    local step = all[ref] and all[ref].has_code and all[ref].step
    if step then first, last = min(first or step, step), max(last or step, step) end
  end
  return first or 1, last or step_count
end

local function add_pieces(pieces, instructions, all, step_count)
  local low, high
  for i = 1, #instructions do
    local instruction, latest = instructions[i], pieces[#pieces]
    if instruction.low ~= low or instruction.high ~= high then
      low, high = instruction.low, instruction.high
      local first, last = steps_between(all, low, high, step_count)
      if not latest or latest.first ~= first or latest.last ~= last then
        pieces[#pieces + 1] = { offset = instruction.offset, first = first, last = last }
      end
    end
  end
end

-- Each piece has an offset, and either its first and last step or is_boundary, where a pass ends.
return function(trace, steps)
  local code, address, loop_offset = util.tracemc(trace)
  local all, loop = read_ir(trace)
  local snapshot_starts, exits = read_snapshots(trace)
  local pieces = {}
  local function add_pass(from, to, first, last, label_after)
    local instructions = read_instructions(code, address, exits, from, to)
    pin(instructions, all, first, last, snapshot_starts)
    spread_bounds(instructions, first, last)
    add_pieces(pieces, instructions, all, #steps)
    pieces[#pieces + 1] = { offset = to, is_boundary = true, label = label_after }
  end

  assign_steps(all, loop, steps)
  if loop and loop_offset > 0 then
    add_pass(0, loop_offset, 1, loop - 1, "Loop")
    add_pass(loop_offset, #code, loop + 1, #all)
  else
    add_pass(0, #code, 1, #all)
  end
  return pieces
end
