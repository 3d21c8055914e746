// Loads a device's code, and sends work to the current stream or to the capture that it is part of.
#include "runtime/device/device.h"

#include <cstring>
#include <iterator>

#include "runtime/jit/toolchain.h"

namespace rcudaenv {
namespace {

// Each argument starts at a multiple of this.
struct alignas(16) ArgumentBytes {
  std::byte bytes[16];
};

Action recorded_launch(Kernel kernel, const Grid& grid, KernelArguments arguments) {
  const auto storage = std::make_shared<std::vector<std::vector<ArgumentBytes>>>();
  std::vector<const void*> values;
  for (std::size_t i = 0; i < arguments.count; ++i) {
    void* copy = storage->emplace_back(arguments.sizes[i] / sizeof(ArgumentBytes) + 1).data();
    values.push_back(std::memcpy(copy, arguments.values[i], arguments.sizes[i]));
  }
  const auto module = kernel.module != nullptr ? kernel.module->shared_from_this() : nullptr;
  return [kernel, grid, values, storage, module](Queue& queue) {
    queue.launch(kernel, grid, values.data());
  };
}

}  // namespace

std::shared_ptr<const Module> Device::load(const std::string& source) {
  if (const auto known = modules_.find(source); known != modules_.end()) {
    if (auto module = known->second.lock()) return module;
  }
  const host::Folders folders = host::folders();
  auto module = build_module(*toolchain(folders), source, folders);

  for (auto entry = modules_.begin(); entry != modules_.end();) {
    entry = entry->second.expired() ? modules_.erase(entry) : std::next(entry);
  }
  // The user's code may have loaded the same source during a check for an interrupt.
  return modules_.emplace(source, module).first->second.lock();
}

Error Device::cannot_wait() {
  return {ErrorKind::capture,
          "This waits for the device, which a capture can't: its work hasn't run.",
          "Do it before the capture, or after `cuda_launch()`. `?cuda_capture` lists what waits."};
}

Capture* Device::capture() {
  Capture* active = Capture::active();
  if (active == nullptr || active->includes(*this, streams_.current)) return active;
  if (active->is_relaxed()) return nullptr;
  if (active->device() != this) {
    throw Error(ErrorKind::capture, "The capture is on \"" + active->device()->info().id +
                                        "\", but this work is on \"" + info_.id + "\".");
  }
  throw Error(ErrorKind::capture, "This work goes to a stream that isn't part of the capture.",
              "Make that stream `cuda_wait()` for an event recorded in the capture. To run the "
              R"(work at once instead, capture with `mode = "relaxed"`.)");
}

void Device::refuse_capture() {
  if (capture() != nullptr) throw cannot_wait();
}

Queue& Device::queue() {
  // New work must not see the cancellation flag that is stopping earlier work.
  if (is_cancelling_) deliver_mail();
  return streams_.queue(streams_.current);
}

StreamId Device::open_stream() {
  // R's collector doesn't know that streams are costly, so run it each time that they double.
  const std::size_t count = streams_.size();
  const bool has_doubled = count >= 128 && (count & (count - 1)) == 0;
  if (!streams_.has_closed() && has_doubled) host::collect_garbage(host::Garbage::all);
  return streams_.has_closed() ? streams_.reopen() : streams_.add(make_queue());
}

StreamId Device::switch_to(StreamId stream) {
  if (Capture::active() == nullptr) outside_capture_ = stream;
  return std::exchange(streams_.current, stream);
}

void Device::use(const std::shared_ptr<Allocation>& allocation, Access access) {
  if (Capture* recording = capture()) return recording->touch({allocation, access});
  if (allocation->awaits_graph && access == Access::read) {
    throw Error(ErrorKind::capture,
                "This <cuda_array> was made in a capture, and has no values until that graph runs.",
                "Call `cuda_launch()` first. If the capture failed, make the array anew.");
  }
  allocation->awaits_graph = false;
  if (access == Access::write) ++allocation->writes;
  streams_.use(allocation->usage, access);
  if (allocation->is_lent) follow_default_stream();
}

void Device::upload(void* to, const void* from, std::size_t bytes) {
  if (capture() == nullptr) return queue().upload(to, from, bytes);
  copy(to, allocate_copy(from, bytes).get(Access::read), bytes);
}

void Device::download(void* to, const void* from, std::size_t bytes) {
  refuse_capture();
  queue().download(to, from, bytes);
  deliver_mail();
}

template <class Work>
void Device::run_or_record(const char* label, const Work& work) {
  Capture* recording = capture();
  if (recording == nullptr) return work(queue());
  recording->node(label).actions.emplace_back(work);
}

void Device::copy(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) run_or_record("copy", [=](Queue& target) { target.copy(to, from, bytes); });
}

void Device::fill_zero(void* data, std::size_t bytes) {
  if (bytes > 0) run_or_record("zeros", [=](Queue& target) { target.fill_zero(data, bytes); });
}

void Device::launch(Kernel kernel, const Grid& grid, KernelArguments arguments) {
  Capture* recording = capture();
  if (recording == nullptr) return queue().launch(kernel, grid, arguments.values);
  if (arguments.sizes == nullptr) throw cannot_wait();
  recording->node("kernel").actions.push_back(recorded_launch(kernel, grid, arguments));
}

void Device::multiply(Factor a, Factor b, Matrix product) {
  if (capture() != nullptr) queue().algebra().prepare_to_multiply();
  run_or_record("product", [=](Queue& target) { target.algebra().multiply(a, b, product); });
}

Algebra& Device::algebra() {
  refuse_capture();
  return queue().algebra();
}

}  // namespace rcudaenv
