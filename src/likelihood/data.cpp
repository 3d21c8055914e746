#include "likelihood/data.h"

#include <algorithm>
#include <cstdint>

namespace rcudaenv {
namespace {

// Larger chunks would delay the first kernel, and smaller ones would need more launches.
constexpr std::size_t best_chunk_bytes = std::size_t{128} << 20;

// The columns, and the weights unless they can stay where they are. None, if nothing streams.
std::vector<DataColumn> streamed_columns(const Data& data) {
  const bool streams_weights = data.weights != nullptr && data.weights->is_pinned();
  const auto streams = [](const DataColumn& x) { return x.streams; };
  if (!streams_weights && std::none_of(data.columns.begin(), data.columns.end(), streams))
    return {};
  std::vector<DataColumn> columns = data.columns;
  if (streams_weights) columns.emplace_back(data.weights);
  return columns;
}

i64 data_rows(const Data& data) { return data.groups ? data.groups->data_rows() : data.rows; }

std::vector<Chunk> chunks_for(const Data& data, RowRange places) {
  if (data.groups) return data.groups->chunks(places);
  std::vector<Chunk> chunks;
  const i64 step = rows_per_chunk(data, data.rows);
  for (i64 first = places.first; first < places.end; first += step) {
    const RowRange rows = overlap({first, first + step}, places);
    chunks.push_back({rows, rows});
  }
  return chunks;
}

Window whole_window(const Data& data, RowRange places) {
  const auto address = [](const DataColumn& x) {
    return x.array != nullptr ? x.array->read() : nullptr;
  };
  return {places, data_rows(data), transformed(data.columns, address),
          data.weights != nullptr ? data.weights->read<double>() : nullptr};
}

// Brings chunks to the device by double buffering: a second stream fills one set of buffers while
// kernels read the other. A single chunk needs only one set, and no second stream.
class ChunkLoader : NonCopyable {
 public:
  ChunkLoader(const Data& data, std::vector<DataColumn> columns, const std::vector<Chunk>& chunks)
      : data_(&data), columns_(std::move(columns)), buffers_(chunks.size() > 1 ? 2 : 1) {
    Device& device = *data.device;
    for (const Chunk& chunk : chunks) stride_ = std::max(stride_, length_of(chunk.rows));
    for (std::vector<Buffer>& buffers : buffers_) {
      for (const DataColumn& x : columns_) {
        const bool is_read_in_place = x.array == nullptr && !device.is_gpu();
        buffers.push_back(
            device.allocate(is_read_in_place ? 0 : bytes_of(x.type, stride_ * width(x))));
      }
    }
    copier_ = buffers_.size() > 1 ? device.open_stream() : device.streams().current;
  }
  ~ChunkLoader() {
    if (buffers_.size() > 1) data_->device->streams().close(copier_);
  }

  void send(std::size_t turn, RowRange rows) {
    const OnStream on_copier(*data_->device, copier_);
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (const Buffer& buffer = buffers_[turn % 2][i]) copy_rows(columns_[i], rows, buffer.get());
    }
  }

  // The current stream waits for all that has been sent so far.
  Window receive(std::size_t turn, const Chunk& chunk) const {
    Window window = whole_window(*data_, chunk.places);
    window.stride = stride_;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const Buffer& buffer = buffers_[turn % 2][i];
      const void* start = buffer || columns_[i].array != nullptr
                              ? buffer.get(Access::read)
                              : columns_[i].read_window(chunk.rows.first, length_of(chunk.rows));
      const auto* origin = reinterpret_cast<const void*>(  // NOLINT(performance-no-int-to-ptr)
          reinterpret_cast<std::uintptr_t>(start) - bytes_of(columns_[i].type, chunk.rows.first));
      if (i < window.columns.size()) {
        window.columns[i] = origin;
      } else {
        window.weights = static_cast<const double*>(origin);
      }
    }
    return window;
  }

 private:
  i64 width(const DataColumn& x) const { return x.length / data_rows(*data_); }

  void copy_rows(const DataColumn& x, RowRange rows, std::byte* to) const {
    Device& device = *data_->device;
    const std::size_t bytes = bytes_of(x.type, length_of(rows));
    if (x.array == nullptr)
      return device.upload(to, x.read_window(rows.first, length_of(rows)), bytes);
    const auto* from = x.array->read<std::byte>();
    for (i64 j = 0; j < width(x); ++j) {
      device.copy(to + bytes_of(x.type, j * stride_),
                  from + bytes_of(x.type, j * data_rows(*data_) + rows.first), bytes);
    }
  }

  const Data* data_;
  std::vector<DataColumn> columns_;
  std::vector<std::vector<Buffer>> buffers_;  // [turn % 2][column]
  i64 stride_ = 0;
  StreamId copier_ = default_stream;
};

}  // namespace

Data one_column(Device& device, DataColumn column) {
  // A CPU reads an array where it is, and R's vector through windows that take no memory of ours.
  if (!device.is_gpu()) {
    if (column.array != nullptr) column.streams = false;
    return {&device, column.length, {column}, nullptr, best_chunk_bytes};
  }

  // Asking the device how much room it has would take longer than a small kernel.
  const std::size_t working_bytes =
      std::min(bytes_of(column.type, i64{1} << 23), host::settings().memory_limit / 8);
  return {&device, column.length, {column}, nullptr, working_bytes};
}

i64 rows_per_chunk(const Data& data, i64 rows) {
  std::size_t bytes = 0;
  for (const DataColumn& x : streamed_columns(data)) bytes += bytes_of(x.type, x.length);
  if (bytes == 0) return rows;
  const auto fitting = static_cast<i64>(std::min(best_chunk_bytes, data.working_bytes) /
                                        (bytes / static_cast<std::size_t>(rows)));
  return fitting > warp_threads ? fitting / warp_threads * warp_threads : std::max<i64>(fitting, 1);
}

void for_each_window(const Data& data, RowRange places,
                     const std::function<void(const Window&)>& use) {
  std::vector<DataColumn> columns = streamed_columns(data);
  if (columns.empty()) return use(whole_window(data, places));
  data.device->refuse_capture();
  const std::vector<Chunk> chunks = chunks_for(data, places);
  if (chunks.empty()) return;

  ChunkLoader loader(data, std::move(columns), chunks);
  loader.send(0, chunks[0].rows);
  for (std::size_t turn = 0; turn < chunks.size(); ++turn) {
    const Window window = loader.receive(turn, chunks[turn]);
    if (turn + 1 < chunks.size()) loader.send(turn + 1, chunks[turn + 1].rows);
    use(window);
  }
}

}  // namespace rcudaenv
