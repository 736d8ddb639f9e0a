#include "common/format/profile_log.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>

#include "common/base/error.h"
#include "common/json/json.h"

namespace vkr::log {
namespace {

constexpr uint64_t kMaxBlockBytes = 16 << 20;

class Reader {
 public:
  explicit Reader(const Path& path) : source_(path.string()) {}

  Log read() {
    std::ifstream file(source_, std::ios::binary);
    if (std::error_code ignored; !file || !fs::is_regular_file(source_, ignored))
      throw Error::bad_input("cannot read {}: it is not a regular file that can be opened",
                             source_);
    BlockHead head;
    for (std::string body; file.peek() != EOF;) {
      if (file.read(reinterpret_cast<char*>(&head), sizeof head) || file.gcount() >= 4)
        expect_known(head);
      body.resize(head.size_bytes);
      if (!file || !file.read(body.data(), static_cast<std::streamsize>(body.size()))) {
        log_.cut_short = true;
        break;
      }
      take(head, bytes_of(body));
    }
    std::ranges::stable_sort(runs_, {}, [](const Run& run) { return run.order; });
    for (const Run& run : runs_)
      for (size_t i = run.begin; i < run.end; ++i) {
        Dispatch& dispatch = log_.dispatches.emplace_back(unordered_[i]);
        dispatch.host_s = static_cast<double>(run.host_ns - first_host_ns_) / 1e9;
      }
    return std::move(log_);
  }

 private:
  // A process, and an id or sequence number within that process.
  using Key = std::pair<uint64_t, uint64_t>;
  struct Run {
    Key order;
    uint64_t host_ns;
    size_t begin;
    size_t end;
  };

  [[noreturn]] void fail(const char* problem) const {
    throw Error::bad_input("{} is damaged, or is not a log of VKREPLAY_PROFILE: {}", source_,
                           problem);
  }

  void expect_known(const BlockHead& head) const {
    if (head.magic != kMagic) fail("a block does not start with the magic number");
    if (head.version > kVersion)
      throw Error::bad_input("{} is a log of version {}, and this vkreplay reads up to {}", source_,
                             head.version, kVersion);
    if (head.size_bytes > kMaxBlockBytes) fail("a block is too large");
  }

  template <typename T>
  T pop(ByteView& bytes) const {
    if (bytes.size() < sizeof(T)) fail("a block is too short");
    T value;
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes = bytes.subspan(sizeof value);
    return value;
  }

  uint32_t index(const std::map<Key, uint32_t>& known, const Key& key) const {
    const auto found = known.find(key);
    if (found == known.end())
      fail("a dispatch refers to a device, a shape or arguments that the log does not define");
    return found->second;
  }

  void take(const BlockHead& head, ByteView body) {
    if (head.kind == kRun) return take_run(head.process, body);
    if (head.kind == kArguments) return take_arguments(body);
    const Json json =
        parse_json({reinterpret_cast<const char*>(body.data()), body.size()}, source_);
    const Field root(json, source_);
    const Key key{head.process, root["id"].u32()};
    if (head.kind == kDevice) {
      devices_[key] = log_.devices.size();
      log_.devices.push_back({head.process, root["program"].string(),
                              device_from_json(root["device"]), root["light"].boolean()});
      return;
    }
    const Shape shape{
        {{root["name"].string(), root["shader"].string(), pipeline_from_json(root["pipeline"])},
         groups_from_json(root["groups"])},
        root["workgroup_invocations"].number(UINT32_MAX),
        root["label"].string()};

    const auto [known, added] = shapes_by_key_.emplace(shape.key, log_.shapes.size());
    if (added) log_.shapes.push_back(shape);
    shapes_[key] = known->second;
  }

  void take_arguments(ByteView body) {
    const auto head = pop<ArgumentsHead>(body);
    if (head.push_bytes > body.size()) fail("a block is too short");
    if (!arguments_.emplace(Key{0, head.hash}, log_.arguments.size()).second) return;
    Arguments& arguments = log_.arguments.emplace_back();
    arguments.push_constants.assign(body.data(), body.data() + head.push_bytes);
    for (body = body.subspan(head.push_bytes); !body.empty();) {
      const BoundRange& range = arguments.ranges.emplace_back(pop<BoundRange>(body));
      if ((range.begin | range.size_bytes) >> 56 != 0) fail("a range is too large");
    }
  }

  void take_run(uint64_t process, ByteView body) {
    const auto head = pop<RunHead>(body);
    const uint32_t device = index(devices_, {process, head.device});
    const size_t begin = unordered_.size();
    while (!body.empty()) {
      const auto entry = pop<Entry>(body);
      if (!std::isfinite(entry.start_ns) || !(entry.time_ns >= 0 && entry.time_ns < 1e20))
        fail("a time is negative, too large or not a number");
      unordered_.push_back({index(shapes_, {process, entry.shape}),
                            index(arguments_, {0, entry.arguments}), device, head.queue,
                            entry.flags, 0, entry.start_ns, entry.time_ns});
    }
    runs_.push_back({{process, head.sequence}, head.host_ns, begin, unordered_.size()});
    first_host_ns_ = std::min(first_host_ns_, head.host_ns);
  }

  std::string source_;
  Log log_;
  std::map<Key, uint32_t> devices_;
  std::map<Key, uint32_t> shapes_;
  std::map<Key, uint32_t> arguments_;
  std::map<ShapeKey, uint32_t> shapes_by_key_;
  std::vector<Dispatch> unordered_;
  std::vector<Run> runs_;
  uint64_t first_host_ns_ = UINT64_MAX;
};

}  // namespace

std::string describe_shape(uint32_t id, const Shape& shape) {
  return json_line({{"id", id},
                    {"name", shape.key.pipeline.name},
                    {"shader", shape.key.pipeline.shader},
                    {"groups", shape.key.groups},
                    {"pipeline", pipeline_to_json(shape.key.pipeline.state)},
                    {"workgroup_invocations", shape.workgroup_invocations},
                    {"label", shape.label}});
}

std::string describe_device(uint32_t id, const Device& device) {
  return json_line({{"id", id},
                    {"program", device.program},
                    {"device", device_to_json(device.info)},
                    {"light", device.light}});
}

Log read_log(const Path& path) { return Reader(path).read(); }

}  // namespace vkr::log
