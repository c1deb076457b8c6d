-- SPDX-License-Identifier: MIT
-- Gives a function that turns a trace's steps and pieces of code into the lines of its code dump.

local util = require("jit.util")
local bytecode_line = require("jit.bc").line
local vmdef = require("jit.vmdef")

local format, gsub, match = string.format, string.gsub, string.match
local concat, max, min = table.concat, math.max, math.min

-- Sets the step's opcode, operands, file and line. A built-in function has the place of its call.
local function describe(step, caller)
  local info = util.funcinfo(step.func, max(step.pc, 0))
  if step.pc < 0 then
    step.opcode, step.operands = "FUNCC", vmdef.ffnames[info.ffid or 0] or "C"
    step.index, step.file, step.line = caller.index or 0, caller.file, caller.line
    return
  end
  local opcode, operands = match(bytecode_line(step.func, step.pc), "^%d+%s+(%S+)%s*(.-)%s*$")
  local plain, comment = match(operands, "^([^;]*)(.*)$")
  step.opcode, step.operands, step.index = opcode, gsub(plain, "%s+", " ") .. comment, step.pc
  if info.currentline and info.currentline > 0 then
    step.file, step.line = match(info.source, "^@(.*)") or match(info.loc, "^(.*):"), info.currentline
  end
end

-- "  @ a.lua:4-6", with a range for each file that the steps are in.
local function position(steps, first, last)
  local files, lowest, highest = {}, {}, {}
  for i = first, last do
    local file, line = steps[i].file, steps[i].line
    if file then
      if not lowest[file] then files[#files + 1] = file end
      lowest[file], highest[file] = min(lowest[file] or line, line), max(highest[file] or line, line)
    end
  end
  for i = 1, #files do
    local file = files[i]
    files[i] = format(lowest[file] < highest[file] and "%s:%d-%d" or "%s:%d", file, lowest[file], highest[file])
  end
  return #files > 0 and "  @ " .. concat(files, ", ") or ""
end

local function step_line(steps, i, offset)
  local step = steps[i]
  local text = step.operands == "" and step.opcode or step.opcode .. ": " .. step.operands
  return { offset = offset, index = step.index, text = text .. position(steps, i, i) }
end

local function range_line(steps, piece)
  local first, last = steps[piece.first], steps[piece.last]
  local text = format("[%d-%d] %s..%s", first.index, last.index, first.opcode, last.opcode)
  return { offset = piece.offset, text = text .. position(steps, piece.first, piece.last) }
end

-- Of lines at one offset the last gets the code, so the bytecodes that lead up to a piece come first.
return function(steps, pieces)
  local lines, listed = {}, 0
  local function list_up_to(last, offset)
    for i = listed + 1, last do lines[#lines + 1] = step_line(steps, i, offset) end
    listed = max(listed, last)
  end

  for i = 1, #steps do describe(steps[i], steps[i - 1] or {}) end
  for i = 1, #pieces do
    local piece = pieces[i]
    if piece.is_boundary then
      list_up_to(#steps, piece.offset)
      if piece.label then
        lines[#lines + 1] = { offset = piece.offset, text = piece.label }
        listed = 0
      end
    elseif piece.first == piece.last then
      list_up_to(piece.first - 1, piece.offset)
      lines[#lines + 1] = step_line(steps, piece.first, piece.offset)
      listed = max(listed, piece.first)
    else
      list_up_to(piece.last, piece.offset)
      lines[#lines + 1] = range_line(steps, piece)
    end
  end
  return lines
end
