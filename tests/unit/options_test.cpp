#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "common/json/json.h"
#include "replay/front/cli/manual.h"
#include "replay/front/cli/parser.h"
#include "replay/front/mcp/arguments.h"
#include "replay/front/mcp/workspace.h"

namespace vkr {
namespace {

using options::Command;
using options::ValueKind;

TEST(OptionTable, GivesOneDeclarationToTheParserTheManualAndMcp) {
  uint64_t warm_ups = 0;
  std::vector<Command> table;
  Command& command = table.emplace_back(options::Place{}, "demo", "A demo", "vkreplay demo");
  command.integer("--warm-ups", "Runs before timing", warm_ups);
  command.tools = {{"demo_tool"}};
  EXPECT_NE(cli::man_page(table).find("warm\\-ups"), std::string::npos);
  EXPECT_NE(cli::bash_completion(table).find("--warm-ups"), std::string::npos);

  const ScratchFolder scratch;
  const mcp::ServedTool tool = mcp::make_tools(table).at(0);
  EXPECT_THROW(mcp::expect_valid(tool, {{"warm_ups", "five"}}), Error);
  const std::vector<std::string> words =
      mcp::command_line(tool, {{"warm_ups", 5U}}, mcp::Workspace(scratch.path())).arguments;
  options::Invocation invocation;
  EXPECT_EQ(cli::parse(table, {words.begin() + 1, words.end()}, invocation), &command);
  EXPECT_EQ(warm_ups, 5U);
}

TEST(OptionTable, GivesEveryCommandAToolWithDistinctParameters) {
  const std::vector<Command> table = options::make_commands();
  for (const Command& command : table)
    EXPECT_EQ(command.tools.empty(), command.summary.empty()) << command.name;
  for (const Command& command : table)
    for (const std::string& name : command.common)
      EXPECT_EQ(std::ranges::count(command.options, name, &options::Option::long_name), 1)
          << command.name << " " << name;
  for (const mcp::ServedTool& tool : mcp::make_tools(table)) {
    std::set<std::string> names;
    for (const mcp::Parameter& parameter : tool.parameters)
      EXPECT_TRUE(names.insert(parameter.name).second) << tool.about.name << " " << parameter.name;
    for (const auto* listed : {&tool.about.only, &tool.about.required})
      for (const std::string& name : *listed) EXPECT_TRUE(names.contains(name)) << name;
  }
}

TEST(OptionTable, KeepsWhatToolsWriteInTheWorkspace) {
  const ScratchFolder scratch;
  const mcp::Workspace workspace(scratch.path());
  const std::vector<Command> table = options::make_commands();
  size_t outputs = 0;
  for (const mcp::ServedTool& tool : mcp::make_tools(table))
    for (const mcp::Parameter& parameter : tool.parameters) {
      if (parameter.kind != ValueKind::kOutputPath) continue;
      ++outputs;
      EXPECT_FALSE(tool.about.read_only) << tool.about.name;
      EXPECT_THROW(mcp::command_line(tool, {{parameter.name, "../out"}}, workspace), Error);
    }
  EXPECT_GT(outputs, 8U);
}

}  // namespace
}  // namespace vkr
