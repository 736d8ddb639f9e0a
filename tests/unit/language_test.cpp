// Source in any language, and SPIR-V that is newer than the linked SPIRV-Tools.
#include <gtest/gtest.h>

#include "replay/source/compiler_messages.h"
#include "replay/source/validation.h"
#include "replay/spirv/additions.h"
#include "replay/spirv/editor.h"
#include "replay/spirv/entry_point.h"
#include "replay/spirv/tools.h"
#include "tests/unit/glsl.h"

namespace vkr {
namespace {

using Strings = std::vector<std::string>;
constexpr uint32_t kMaximallyReconverges = 6023;
constexpr uint32_t kSlang = 11;
// No version of SPIR-V has an opcode or a capability with this number.
constexpr uint32_t kFuture = 0xFFF0;

const Words& plain_module() {
  static const Words words =
      shader_from("layout(binding = 0) buffer Y { float y[]; }; void main() { y[0] += y[1]; }")
          .spirv;
  return words;
}

// Replaces each instruction that has the opcode `op`.
Words with_replaced(const Words& words, uint32_t op, const Words& replacement) {
  const spirv::Module module(words, "the test");
  spirv::Editor editor(module);
  for (size_t place = 0; place < module.instructions().size(); ++place)
    if (module.instructions()[place].op() == op) editor.replace(place, replacement);
  return editor.finish();
}

Words with_added(const spirv::Additions& additions) {
  return spirv::apply_additions(plain_module(), additions, "main");
}

Words extension_named(const std::string& name) {
  return spirv::instruction(spv::OpExtension, spirv::string_words(name));
}

Words reconverging_module() {
  return with_added({extension_named("SPV_KHR_maximal_reconvergence"),
                     spirv::instruction(spv::OpExecutionMode, {0, kMaximallyReconverges})});
}

Words slang_module() {
  return with_replaced(plain_module(), spv::OpSource,
                       spirv::instruction(spv::OpSource, {kSlang, 1}));
}

Strings validation_notes(const Words& words) {
  return validate_variant(words, plain_module(), "it", "");
}

TEST(NewerSpirv, NewLanguagesAndExecutionModesAreValid) {
  EXPECT_EQ(validation_notes(slang_module()), Strings());
  EXPECT_EQ(validation_notes(reconverging_module()), Strings());
}

TEST(NewerSpirv, FaultsBesideThemAreStillFound) {
  for (const Words& words : {slang_module(), reconverging_module()})
    EXPECT_THROW(validation_notes(with_replaced(words, spv::OpFAdd, {})), Error);
}

TEST(NewerSpirv, AnUnknownOpcodeNeedsANewCapabilityOrExtension) {
  const auto with_new_opcode = [](const Words& words) {
    return with_replaced(words, spv::OpStore, spirv::instruction(kFuture, {}));
  };
  for (const Words& declaration :
       {extension_named("SPV_EXT_future"), spirv::instruction(spv::OpCapability, {kFuture})})
    EXPECT_TRUE(validation_notes(with_new_opcode(with_added({declaration})))
                    .at(0)
                    .starts_with("the SPIR-V was not validated"));
  EXPECT_THROW(validation_notes(with_new_opcode(plain_module())), Error);
  EXPECT_THROW(
      validation_notes(with_new_opcode(with_added({extension_named("SPV_KHR_8bit_storage")}))),
      Error);
  EXPECT_THROW(
      validation_notes(with_added({spirv::instruction(spv::OpExecutionMode, {0, kFuture})})),
      Error);
}

TEST(NewerSpirv, UnknownDeclarationsSurviveDisassembly) {
  for (const Words& words : {slang_module(), reconverging_module(),
                             with_added({spirv::instruction(spv::OpCapability, {kFuture})})}) {
    Words again = spirv::assemble(spirv::disassemble(words).value_or(""), words[1], "the text");
    std::copy_n(words.begin(), spirv::kHeaderWords, again.begin());
    EXPECT_EQ(again, words);
  }
}

TEST(NewerSpirv, OtherCodeKeepsTheCapturedReconvergence) {
  EXPECT_EQ(
      spirv::find_additions(reconverging_module(), shader_from("void main() {}").spirv).size(), 2);
}

TEST(EntryPoint, IsRenamedWithItsInterface) {
  const Words renamed = spirv::with_entry_point({plain_module(), "a"}, "dawn_entry_point");
  EXPECT_NO_THROW(spirv::Module(renamed, "b").entry_point("dawn_entry_point"));
  EXPECT_EQ(spirv::find_fault(renamed), std::nullopt);
  EXPECT_EQ(spirv::with_entry_point({renamed, "b"}, "other", "main"), renamed);
  EXPECT_EQ(spirv::with_entry_point({renamed, "b"}, "main"), plain_module());
}

std::string repeated_lines(const std::string& line, size_t count) {
  return join(Strings(count, line), "\n") + "\n";
}

TEST(CompilerMessages, AreCutToTheFirstErrors) {
  const std::string error = "a.comp:3: error: 'x' : undeclared identifier";
  EXPECT_EQ(first_errors(error + "\n1 error generated.\n"), error + "\n1 error generated.");
  EXPECT_EQ(first_errors(repeated_lines(error, 200) + "200 errors generated."),
            repeated_lines(error, 5) + "(left out: 196 more lines, with 195 more errors)");
  EXPECT_EQ(first_errors("ERROR: 0:350: bad\n" + repeated_lines("float sin(float);", 4554)),
            "ERROR: 0:350: bad\n" + repeated_lines("float sin(float);", 29) +
                "(left out: 4525 more lines)");
  EXPECT_LT(first_errors(std::string(100'000, 'x')).size(), 600);
}

TEST(CompilerMessages, WarningsDoNotHideTheError) {
  const std::string error = "a.slang(9): error 30015: undefined identifier\n  x = 1;\n  ^";
  EXPECT_EQ(first_errors(repeated_lines("a.slang(1): warning 1: unused error code", 50) + error),
            error + "\n(left out: 50 more lines)");
}

TEST(CommandWords, AreSplitAsAShellDoes) {
  EXPECT_EQ(split_words("a\\ b\t'c \"d\\' \"e \\\"f\\\" \\g\" '' -D'x y'"),
            (Strings{"a b", "c \"d\\", "e \"f\" \\g", "", "-Dx y"}));
  EXPECT_THROW(split_words("a 'b"), Error);
}

}  // namespace
}  // namespace vkr
