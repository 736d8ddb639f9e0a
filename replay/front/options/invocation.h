// One run of a command: what surrounds its options, and how its result is printed.
#pragma once

#include "replay/model/json.h"
#include "replay/model/result.h"
#include "replay/store/capture_store.h"

namespace vkr::options {

class Invocation {
 public:
  // Puts the names of packs in place of their temporary folders, in all of the result's text.
  template <typename T>
  T with_pack_names(T result) const {
    rewrite_text(field_list(result),
                 [this](const std::string& text) { return store.with_pack_names(text); });
    return result;
  }

  // Prints the result as JSON, or as the text that `text_of` makes of it. Returns its exit status.
  template <typename T, typename Text>
  ExitStatus print(T result, const Text& text_of) const {
    result = with_pack_names(std::move(result));
    if (json)
      print_json(field_list(result));
    else
      print_text(text_of(result));
    return result.exit_status;
  }

  // Prints the message to stderr. With --json, `fields` are also printed.
  ExitStatus print_failure(const Failure& failure, const FieldList& fields) const;

  std::string command;
  bool json = false;
  // The text is a file's contents, so it goes out unchanged unless stdout is a terminal.
  bool text_is_raw = false;
  std::vector<std::string> application;  // The words after "--".
  CaptureStore store;

 private:
  void print_json(const FieldList& fields) const;
  void print_text(const std::string& text) const;
};

}  // namespace vkr::options
