// What the results of all commands have in common.
#pragma once

#include <string>
#include <vector>

#include "common/base/error.h"
#include "common/format/capture.h"
#include "replay/model/fields.h"

namespace vkr {

// The version of the JSON that commands print, given as its "schema".
constexpr uint64_t kResultSchema = 1;

// The status to exit with when both apply: bad input, then a difference, then what could not be
// done.
ExitStatus worse(ExitStatus a, ExitStatus b);

// Why a command, or its work on one capture or variant, gave no result.
struct Failure {
  ExitStatus status = kCouldNot;
  std::string message;

  static Failure of(const Error& error) { return {error.status(), error.what()}; }
  void fields(Fields& f);
};

// Remarks for the user, each of them once.
class Notes {
 public:
  void add(const std::string& note);
  void add(const std::vector<std::string>& notes);
  void add(const Notes& notes) { add(notes.all_); }
  const std::vector<std::string>& all() const { return all_; }

  void fields(Fields& f) { f.key_or_default("notes", all_); }

 private:
  std::vector<std::string> all_;
};

struct Result {
  ExitStatus exit_status = kFine;  // The program exits with it. It is not part of the JSON.
  Notes notes;

  void raise(ExitStatus status) { exit_status = worse(exit_status, status); }
};

// Which capture a result is about. Of a capture that cannot be read, only the path is known.
struct CaptureIdentity {
  std::string path;
  std::string name;
  std::string shader;
  Groups groups{};
  // Such as "3-5", if the result is about several steps. The name, shader and groups are then those
  // of one of them.
  std::optional<std::string> steps;
  std::optional<std::string> pushed;  // The push constants in hexadecimal, if they are known.

  bool is_known() const { return !shader.empty(); }
  void fields(Fields& f);
};

CaptureIdentity identity_of(const std::string& path, const Capture& capture);

struct DeviceName {
  std::string name;
  std::string driver_name;
  std::string driver_info;

  bool operator==(const DeviceName&) const = default;
  void fields(Fields& f);
};

DeviceName device_name(const DeviceInfo& device);

// The result of a command that takes a capture or a set. `T` is the result for one capture.
// For a single capture, the JSON is that capture's result, and there is no list.
template <typename T>
struct PerCapture : Result {
  struct Entry {
    std::string path;
    std::optional<Failure> error;
    std::optional<T> result;  // There is a result unless there is an error.

    void fields(Fields& f) {
      f.key_if_set("error", error);
      if (error) return f.key("path", path);
      if (f.reads()) result.emplace();
      result->fields(f);
      path = result->capture.path;
    }
  };

  std::string path;  // Of the set, or of the single capture.
  bool is_set = false;
  std::vector<Entry> entries;

  // The results of the captures that had no error.
  std::vector<const T*> results() const {
    std::vector<const T*> all;
    for (const Entry& entry : entries)
      if (entry.result) all.push_back(&*entry.result);
    return all;
  }
  // The result whose notes are shown at the top: the set's own, or the single capture's.
  Notes& top_notes() { return is_set ? notes : entries[0].result->notes; }
  bool has_errors() const { return results().size() < entries.size(); }

  void fields(Fields& f) {
    if (f.reads()) is_set = f.has("captures");
    if (is_set) {
      f.key("path", path);
      f.key("captures", entries);
      notes.fields(f);
    } else {
      entries.resize(1);
      entries[0].fields(f);
      path = entries[0].path;
    }
  }
};

// How an application that we started has ended.
struct ApplicationEnd {
  std::optional<int> exit_code;
  std::optional<int> signal;
  bool stopped = false;  // By --stop.
  double wall_s = 0;

  void fields(Fields& f);
};

}  // namespace vkr
