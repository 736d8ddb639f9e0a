// Holds source files in memory, so that what is compiled and what is recorded in the history are
// the same text, even if the user saves a file in between.
#pragma once

#include <map>
#include <string>

#include "replay/source/compiler.h"

namespace vkr {

// The text of each file, by its relative path.
using SourceTree = std::map<std::string, std::string>;

// The folder in a capture that holds the source as it was before any edit.
constexpr const char* kOriginals = "source/.vkreplay/original";

// Whether a file in source/ is skipped. Hidden files and folders and editors' backups are, unless
// they were part of the original source.
bool is_ignored(const Path& capture, const Path& relative);
// Reads one of the user's files, and the files that it includes by paths that are relative to the
// including file or to any of `folders`.
SourceTree read_with_includes(const Path& file, const std::vector<Path>& folders);
// Reads every file that is not ignored from a folder inside a capture.
SourceTree read_tree(const Path& capture, const Path& folder);
void write_tree(const SourceTree& tree, const Path& folder);

// Writes a copy of the tree below `scratch` for a compiler to read, and returns the copy's root.
// Throws for an #include that leads out of the tree. Errors name files as if they were in
// `shown_folder`.
Path lay_out_tree(const SourceTree& tree, const CompileCall& call, const Path& shown_folder,
                  const Path& scratch);
// Compiles a temporary copy of the tree. The paths in `call` must be relative to the tree.
// `program` is not used if the call has the user's command.
Words compile_tree(const Path& program, const CompileCall& call, const SourceTree& tree,
                   const Path& shown_folder);

// Rewrites a compiler's messages to name the tree's files as if they were in `shown_folder`.
std::string relocate_messages(const std::string& messages, const SourceTree& tree,
                              const Path& shown_folder);
std::string_view without_byte_order_mark(std::string_view text);

}  // namespace vkr
