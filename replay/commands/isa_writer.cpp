#include "replay/commands/isa_writer.h"

#include "replay/isa/amd_assembly.h"

namespace vkr {

IsaWriter::IsaWriter(IsaOptions options) : options_(std::move(options)) {
  if (options_.with_ir && options_.file.empty())
    throw Error::bad_input("--ir goes with --isa FILE");
}

std::string IsaWriter::settle(Json& entry, const std::string& title) {
  if (!entry.contains("representations")) return "";
  const Json representations = entry["representations"];
  entry.erase("representations");
  std::string assembly;
  std::string why = "the driver gives none";
  for (const auto& item : representations.items()) {
    const std::string text = item.value();
    const bool claims_to_be = lower_case(item.key()).find("assembly") != std::string::npos;
    if (claims_to_be && !isa::is_real_assembly(text)) {
      why =
          "this Mesa's LLVM is too old to disassemble for the chip; --isa with --ir has its ACO IR";
      continue;
    }
    if (claims_to_be) assembly = text;
    if (claims_to_be || options_.with_ir)
      text_ += strf("; ==== {}: {} ====\n{}\n", printable(title), item.key(), text);
  }
  for (const auto& [kind, count] : isa::instruction_mix(assembly))
    entry["instruction_mix"][kind] = count;
  if (!entry.contains("instruction_mix"))
    set_unmeasured(entry, "instruction_mix", assembly.empty() ? why : "only AMD's is classified");
  why_none_ = why;
  return assembly;
}

void IsaWriter::settle(Json& baseline, Json& variants, const std::string& title) {
  const std::string before = settle(baseline, title + ", captured");
  for (Json& variant : variants) {
    const std::string after =
        settle(variant, strf("{}, {}", title, variant["label"].get<std::string>()));
    if (options_.diff && !before.empty() && !after.empty())
      variant["isa_diff"] = isa::isa_diff(before, after);
  }
}

void IsaWriter::finish(Result& result) const {
  if (options_.file.empty()) return;
  if (text_.empty()) {
    add_notes(result.json,
              {strf("{} is not written, since there is no ISA: {}", options_.file, why_none_)});
    result.status = worse(result.status, kCouldNot);
    return;
  }
  write_file(options_.file, bytes_of(text_));
  result.json["isa_file"] = options_.file;
}

}  // namespace vkr
