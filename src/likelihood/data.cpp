#include "likelihood/data.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace rcudaenv {
namespace {

// The first copy overlaps no kernel, and each launch has its cost. This is between the two.
constexpr std::size_t best_chunk_bytes = std::size_t{128} << 20;

// The columns, and the weights unless they can stay where they are. None, if nothing streams.
std::vector<const Array*> moving_arrays(const Data& data) {
  std::vector<const Array*> arrays = data.columns;
  if (data.weights != nullptr && data.weights->is_pinned()) arrays.push_back(data.weights);
  const auto is_pinned = [](const Array* x) { return x->is_pinned(); };
  if (std::none_of(arrays.begin(), arrays.end(), is_pinned)) arrays.clear();
  return arrays;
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
  Window window{places, data_rows(data), {}, nullptr};
  for (const Array* x : data.columns) window.columns.push_back(x->column().data);
  if (data.weights != nullptr)
    window.weights = static_cast<const double*>(data.weights->column().data);
  return window;
}

// Two sets of buffers, and a stream that fills one while kernels read the other.
class Conveyor {
 public:
  Conveyor(const Data& data, std::vector<const Array*> arrays, i64 stride)
      : data_(&data), arrays_(std::move(arrays)), stride_(stride) {
    for (std::vector<Buffer>& buffers : buffers_) {
      for (const Array* x : arrays_)
        buffers.push_back(data.device->allocate(bytes_of(x->type(), stride * width(*x))));
    }
    copier_ = data.device->open_stream();
  }
  Conveyor(const Conveyor&) = delete;
  Conveyor& operator=(const Conveyor&) = delete;
  ~Conveyor() { data_->device->streams().close(copier_); }

  void send(std::size_t turn, RowRange rows) {
    Device& device = *data_->device;
    const OnStream on_copier(device, copier_);
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const ElementType type = arrays_[i]->type();
      const auto* from = static_cast<const std::byte*>(arrays_[i]->column().data);
      std::byte* to = buffers_[turn % 2][i].get();
      for (i64 j = 0; j < width(*arrays_[i]); ++j) {
        device.copy(to + bytes_of(type, j * stride_),
                    from + bytes_of(type, j * data_rows(*data_) + rows.first),
                    bytes_of(type, length_of(rows)));
      }
    }
  }

  // The current stream waits for all that has been sent so far.
  Window receive(std::size_t turn, const Chunk& chunk) const {
    Window window = whole_window(*data_, chunk.places);
    window.stride = stride_;
    for (std::size_t i = 0; i < arrays_.size(); ++i) {
      const auto start = reinterpret_cast<std::uintptr_t>(buffers_[turn % 2][i].get(Access::read));
      const auto* origin = reinterpret_cast<const void*>(  // NOLINT(performance-no-int-to-ptr)
          start - bytes_of(arrays_[i]->type(), chunk.rows.first));
      if (i < window.columns.size()) {
        window.columns[i] = origin;
      } else {
        window.weights = static_cast<const double*>(origin);
      }
    }
    return window;
  }

 private:
  i64 width(const Array& x) const { return x.length() / data_rows(*data_); }

  const Data* data_;
  std::vector<const Array*> arrays_;
  i64 stride_;
  std::array<std::vector<Buffer>, 2> buffers_;
  StreamId copier_ = default_stream;
};

}  // namespace

i64 rows_per_chunk(const Data& data, i64 rows) {
  std::size_t bytes = 0;
  for (const Array* x : moving_arrays(data)) bytes += bytes_of(x->type(), x->length());
  if (bytes == 0) return rows;
  const auto fitting = static_cast<i64>(std::min(best_chunk_bytes, data.working_bytes) /
                                        (bytes / static_cast<std::size_t>(rows)));
  return fitting > warp_threads ? fitting / warp_threads * warp_threads : std::max<i64>(fitting, 1);
}

void for_each_window(const Data& data, RowRange places,
                     const std::function<void(const Window&)>& use) {
  std::vector<const Array*> arrays = moving_arrays(data);
  if (arrays.empty()) return use(whole_window(data, places));
  data.device->refuse_capture();
  const std::vector<Chunk> chunks = chunks_for(data, places);
  if (chunks.empty()) return;

  i64 stride = 0;
  for (const Chunk& chunk : chunks) stride = std::max(stride, length_of(chunk.rows));
  Conveyor conveyor(data, std::move(arrays), stride);
  conveyor.send(0, chunks[0].rows);
  for (std::size_t turn = 0; turn < chunks.size(); ++turn) {
    const Window window = conveyor.receive(turn, chunks[turn]);
    if (turn + 1 < chunks.size()) conveyor.send(turn + 1, chunks[turn + 1].rows);
    use(window);
  }
}

}  // namespace rcudaenv
