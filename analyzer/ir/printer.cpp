#include "ir/spelling.h"
#include "ir/text_form.h"

#include <sstream>

namespace oomlint::ir {
namespace {

struct Quoted {
  std::string_view text;
};

std::ostream &operator<<(std::ostream &out, Quoted quoted) {
  constexpr std::string_view kHex = "0123456789abcdef";
  out << '"';
  for (const char c : quoted.text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte > 0x7e || c == '"' || c == '\\')
      out << '\\' << kHex[byte / 16] << kHex[byte % 16];
    else
      out << c;
  }
  return out << '"';
}

std::ostream &operator<<(std::ostream &out, Span span) {
  return span == Span{} ? out : out << " @" << span.file << ':' << span.begin << '-' << span.end;
}

void printInstruction(std::ostream &out, const Instruction &instruction) {
  out << "    ";
  if (instruction.result != kNone) out << '%' << instruction.result << " = ";
  out << kOps[static_cast<std::size_t>(instruction.op)].name;
  if (!instruction.name.empty()) out << ' ' << Quoted{instruction.name.view()};
  if (instruction.number != 0 || instruction.op == Op::Int || instruction.op == Op::Unpack)
    out << " #" << instruction.number;
  for (const Operand &operand : instruction.operands) {
    out << ' ';
    if (!operand.keyword.empty()) out << '[' << Quoted{operand.keyword.view()} << ']';
    out << std::string(static_cast<std::size_t>(operand.spread), '*') << '%' << operand.reg;
  }
  for (const BlockId target : instruction.targets)
    if (target != kNone) out << " ->" << target;
  out << instruction.span << '\n';
}

void printFunction(std::ostream &out, const Function &function, std::size_t id) {
  out << '\n'
      << kFunctionKinds[static_cast<std::size_t>(function.kind)] << " #" << id << ' '
      << Quoted{function.name.view()};
  if (function.parent != kNone) out << " in #" << function.parent;
  out << " registers " << function.registerCount << (function.damaged ? " damaged" : "")
      << function.span << '\n';
  for (const Variable &variable : function.variables) {
    out << "  " << kVariableKinds[static_cast<std::size_t>(variable.kind)] << ' '
        << Quoted{variable.name.view()};
    if (!variable.type.empty()) out << " : " << Quoted{variable.type.view()};
    out << (variable.reference ? " reference" : "") << (variable.readOnly ? " read_only" : "")
        << '\n';
  }
  for (const Symbol name : function.lostNames) out << "  lost_name " << Quoted{name.view()} << '\n';
  if (!function.statements.empty()) {
    out << "  statements";
    for (const Span span : function.statements) out << span;
    out << '\n';
  }
  for (std::size_t index = 0; index < function.blocks.size(); ++index) {
    const Block &block = function.blocks[index];
    out << "  block " << index;
    if (block.unwind != kNone) out << " unwind ->" << block.unwind;
    if (block.resume != kNone) out << " resume ->" << block.resume;
    out << (block.guarded ? " guarded" : "") << (block.loop == Span{} ? "" : " loop") << block.loop
        << '\n';
    for (const Instruction &instruction : block.instructions) printInstruction(out, instruction);
  }
}

} // namespace

std::string print(const Module &module) {
  std::ostringstream out;
  out << "module " << kLanguages[static_cast<std::size_t>(module.language)] << '\n';
  for (const std::string &file : module.files) out << "file " << Quoted{file} << '\n';
  for (const Symbol name : module.wildcards) out << "wildcard " << Quoted{name.view()} << '\n';
  for (const Gap &gap : module.gaps) out << "gap " << Quoted{gap.cause} << gap.span << '\n';
  for (std::size_t id = 0; id < module.functions.size(); ++id)
    printFunction(out, module.functions[id], id);
  out << "\nend\n";
  return std::move(out).str();
}

} // namespace oomlint::ir
