#include "common/format/profile_log.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "common/base/error.h"
#include "common/base/hash_index.h"
#include "common/format/paged_file.h"
#include "common/json/json.h"

namespace vkr::log {

struct Storage {
  struct Run {
    uint64_t offset;  // Of its block in the file.
    uint32_t device;
    uint32_t count;
  };
  // Where a dispatch is in the file, and what its ids stand for.
  struct Place {
    uint32_t run;
    uint32_t entry;
    uint32_t shape;
    uint32_t arguments;
  };

  explicit Storage(const Path& path) : file(path) {}

  RunHead head_of(const Run& run) const {
    return file.read<RunHead>(run.offset + sizeof(BlockHead));
  }
  Entry entry_of(const Run& run, uint32_t index) const {
    return file.read<Entry>(run.offset + sizeof(BlockHead) + sizeof(RunHead) +
                            index * sizeof(Entry));
  }
  double host_s(const RunHead& head) const {
    return static_cast<double>(head.host_ns - first_host_ns) / 1e9;
  }

  PagedFile file;
  PagedArray<Run> runs;  // In the order of the file.
  PagedArray<Place> dispatches;
  PagedArray<uint64_t> arguments;  // The offsets of their blocks.
  uint64_t first_host_ns = UINT64_MAX;
};

namespace {

constexpr uint64_t kMaxBlockBytes = 16 << 20;
constexpr const char* kUndefined =
    "a dispatch refers to a device, a shape or arguments that the log does not define";

class Reader {
 public:
  explicit Reader(const Path& path)
      : source_(path.string()), storage_(std::make_shared<Storage>(path)) {}

  // Each step frees its tables before the next begins, which keeps the peak memory low.
  Log read() {
    read_blocks();
    list_dispatches(runs_in_order());
    log_.arguments = ArgumentsList(storage_);
    log_.dispatches = DispatchList(storage_);
    return std::move(log_);
  }

 private:
  // A process, and an id within that process.
  using Key = std::pair<uint64_t, uint64_t>;
  struct ArgumentsBlock {
    uint64_t hash;
    uint64_t offset;
  };

  void read_blocks() {
    const PagedFile& file = storage_->file;
    Bytes body;
    for (uint64_t offset = 0; offset < file.size_bytes();) {
      const uint64_t left_bytes = file.size_bytes() - offset;
      BlockHead head;
      file.read(offset, &head, std::min<uint64_t>(sizeof head, left_bytes));
      if (left_bytes >= sizeof head.magic) expect_known(head);
      if (left_bytes < sizeof head + head.size_bytes) {
        log_.cut_short = true;
        return;
      }
      body.resize(head.size_bytes);
      file.read(offset + sizeof head, body.data(), body.size());
      take(head, offset, body);
      offset += sizeof head + head.size_bytes;
    }
  }

  // Returns the indices of the runs, by process and then in the order of submission.
  PagedArray<uint32_t> runs_in_order() const {
    struct Order {
      uint64_t sequence;
      uint32_t process;
      uint32_t run;
    };
    std::map<uint64_t, uint32_t> ranks;
    for (const Device& device : log_.devices) ranks[device.process] = 0;
    uint32_t next_rank = 0;
    for (auto& [process, rank] : ranks) rank = next_rank++;
    std::vector<Order> orders;
    orders.reserve(storage_->runs.size());
    for (uint32_t i = 0; i < storage_->runs.size(); ++i) {
      const Storage::Run run = storage_->runs[i];
      orders.push_back(
          {storage_->head_of(run).sequence, ranks[log_.devices[run.device].process], i});
    }
    std::ranges::sort(orders, [](const Order& a, const Order& b) {
      return std::tie(a.process, a.sequence, a.run) < std::tie(b.process, b.sequence, b.run);
    });
    PagedArray<uint32_t> indices;
    for (const Order& order : orders) indices.push_back(order.run);
    return indices;
  }

  void list_dispatches(const PagedArray<uint32_t>& order) {
    HashIndex hashes(arguments_blocks_.size());
    for (size_t i = 0; i < arguments_blocks_.size(); ++i)
      if (const ArgumentsBlock block = arguments_blocks_[i];
          hashes.add(block.hash) == storage_->arguments.size())
        storage_->arguments.push_back(block.offset);
    log_.first_host_ns = storage_->first_host_ns;
    for (size_t i = 0; i < order.size(); ++i) {
      const uint32_t run_index = order[i];
      const Storage::Run run = storage_->runs[run_index];
      log_.last_host_s = std::max(log_.last_host_s, storage_->host_s(storage_->head_of(run)));
      for (uint32_t k = 0; k < run.count; ++k) {
        const Entry entry = storage_->entry_of(run, k);
        if (!std::isfinite(entry.start_ns) || !(entry.time_ns >= 0 && entry.time_ns < 1e20))
          fail("a time is negative, too large or not a number");
        const std::optional<uint32_t> arguments = hashes.find(entry.arguments);
        if (!arguments) fail(kUndefined);
        storage_->dispatches.push_back(
            {run_index, k, shape_at({log_.devices[run.device].process, entry.shape}, run.offset),
             *arguments});
      }
    }
  }

  // An id means what its latest definition before `offset` says.
  uint32_t shape_at(const Key& key, uint64_t offset) const {
    const auto found = shapes_.lower_bound({key, offset});
    if (found == shapes_.end() || found->first.first != key) fail(kUndefined);
    return found->second;
  }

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

  void take(const BlockHead& head, uint64_t offset, ByteView body) {
    if (head.kind == kRun) return take_run(head.process, offset, body);
    if (head.kind == kArguments) return take_arguments(offset, body);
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
    shapes_[{key, offset}] = known->second;
  }

  void take_arguments(uint64_t offset, ByteView body) {
    const auto head = pop<ArgumentsHead>(body);
    if (head.push_bytes > body.size()) fail("a block is too short");
    for (body = body.subspan(head.push_bytes); !body.empty();)
      if (const auto range = pop<BoundRange>(body); (range.begin | range.size_bytes) >> 56 != 0)
        fail("a range is too large");
    arguments_blocks_.push_back({head.hash, offset});
    expect_countable(arguments_blocks_.size());
  }

  void take_run(uint64_t process, uint64_t offset, ByteView body) {
    const auto head = pop<RunHead>(body);
    const auto device = devices_.find({process, head.device});
    if (device == devices_.end()) fail(kUndefined);
    if (body.size() % sizeof(Entry) != 0) fail("a block is too short");
    const auto count = static_cast<uint32_t>(body.size() / sizeof(Entry));
    if (count > 0) storage_->runs.push_back({offset, device->second, count});
    storage_->first_host_ns = std::min(storage_->first_host_ns, head.host_ns);
    expect_countable(dispatch_count_ += count);
  }

  void expect_countable(uint64_t count) const {
    if (count >= UINT32_MAX)
      throw Error::could_not("{} has more than {} dispatches; profile a shorter run", source_,
                             UINT32_MAX - 1);
  }

  std::string source_;
  std::shared_ptr<Storage> storage_;
  Log log_;
  std::map<Key, uint32_t> devices_;
  // By id and by the offset of the definition, the latest first.
  std::map<std::pair<Key, uint64_t>, uint32_t, std::greater<>> shapes_;
  std::map<ShapeKey, uint32_t> shapes_by_key_;
  PagedArray<ArgumentsBlock> arguments_blocks_;
  uint64_t dispatch_count_ = 0;
};

}  // namespace

size_t DispatchList::size() const { return storage_ ? storage_->dispatches.size() : 0; }

Dispatch DispatchList::operator[](size_t index) const {
  const Storage::Place place = storage_->dispatches[index];
  const Storage::Run run = storage_->runs[place.run];
  const RunHead head = storage_->head_of(run);
  const Entry entry = storage_->entry_of(run, place.entry);
  return {place.shape, place.arguments,        run.device,     head.queue,
          entry.flags, storage_->host_s(head), entry.start_ns, entry.time_ns};
}

size_t ArgumentsList::size() const { return storage_ ? storage_->arguments.size() : 0; }

Arguments ArgumentsList::operator[](size_t index) const {
  const PagedFile& file = storage_->file;
  const uint64_t offset = storage_->arguments[index];
  const uint64_t size_bytes = file.read<BlockHead>(offset).size_bytes - sizeof(ArgumentsHead);
  const uint64_t push_bytes = file.read<ArgumentsHead>(offset + sizeof(BlockHead)).push_bytes;
  Arguments out{Bytes(push_bytes),
                std::vector<BoundRange>((size_bytes - push_bytes) / sizeof(BoundRange))};
  const uint64_t start = offset + sizeof(BlockHead) + sizeof(ArgumentsHead);
  file.read(start, out.push_constants.data(), push_bytes);
  file.read(start + push_bytes, out.ranges.data(), out.ranges.size() * sizeof(BoundRange));
  return out;
}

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
