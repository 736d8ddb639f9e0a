#include "replay/inspect/stats/isa_writer.h"

#include "common/os/files.h"
#include "replay/inspect/stats/amd_assembly.h"

namespace vkr {

IsaWriter::IsaWriter(IsaOptions options) : options_(std::move(options)) {
  if (options_.with_ir && options_.file.empty())
    throw Error::bad_input("--ir goes with --isa FILE");
}

std::string IsaWriter::add(CompiledShader& compiled, const std::string& title) {
  if (!compiled.representations) return "";
  std::string assembly;
  why_none_ = "the driver gives none";
  for (const auto& [name, text] : *compiled.representations) {
    const bool is_named_assembly = lower_case(name).find("assembly") != std::string::npos;
    if (is_named_assembly && !isa::is_real_assembly(text)) {
      why_none_ =
          "this Mesa's LLVM is too old to disassemble for the chip; --isa with --ir has its ACO IR";
      continue;
    }
    if (is_named_assembly) assembly = text;
    if (is_named_assembly || options_.with_ir)
      text_ += strf("; ==== {}: {} ====\n{}\n", printable(title), name, text);
  }
  compiled.representations.reset();
  const auto mix = isa::instruction_mix(assembly);
  if (mix.empty())
    compiled.instruction_mix =
        NotMeasured{assembly.empty() ? why_none_ : "only AMD's is classified"};
  else
    compiled.instruction_mix = Named<uint64_t>(mix.begin(), mix.end());
  return assembly;
}

void IsaWriter::add_variant(CompiledShader& compiled, const std::string& title,
                            const std::string& captured_assembly) {
  const std::string assembly = add(compiled, title);
  if (options_.diff && !captured_assembly.empty() && !assembly.empty())
    compiled.isa_diff = isa::isa_diff(captured_assembly, assembly);
}

std::optional<std::string> IsaWriter::finish(Result& result, Notes& notes) const {
  if (options_.file.empty()) return std::nullopt;
  if (text_.empty()) {
    notes.add(strf("{} is not written, since there is no ISA: {}", options_.file, why_none_));
    result.raise(kCouldNot);
    return std::nullopt;
  }
  write_file(options_.file, bytes_of(text_));
  return options_.file;
}

}  // namespace vkr
