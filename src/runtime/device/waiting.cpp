// Waiting for a device, interrupting it, and passing on what its kernels have left in the mailbox.
// This file also implements watch.h.
#include <new>

#include "runtime/device/device.h"
#include "runtime/device/mailbox.h"
#include "runtime/device/watch.h"
#include "runtime/platform/interrupts.h"

namespace rcudaenv {

bool Device::is_all_idle() {
  for (StreamId id = 0; id < streams_.size(); ++id) {
    if (!streams_.queue(id).is_idle()) return false;
  }
  return true;
}

void Device::synchronize() {
  refuse_capture();
  Queue& stream = queue();
  const bool was_busy = std::exchange(is_scratch_busy_, true);  // and stays so if this throws
  for (interrupts::Pacer pacer(interrupts::Pacer::slice); !stream.is_idle();) {
    if (pacer.is_due()) check_interrupt(host::check_interrupt_in_flight);
  }
  stream.synchronize();  // returns at once, but makes a GPU's pool release its excess
  is_scratch_busy_ = was_busy;
  tidy_up();
  deliver_mail();
}

Scratch Device::scratch() {
  if (is_scratch_busy_) poll([this] { return is_all_idle(); });
  is_scratch_busy_ = false;
  return scratch_areas();
}

void Device::wait() {
  refuse_capture();
  wait_until([&stream = queue()] { return stream.is_idle(); });
}

void Device::wait_for_all_streams() {
  refuse_capture();
  wait_until([this] { return is_all_idle(); });
}

void Device::wait_until(const std::function<bool()>& is_done) {
  if (!is_done()) {
    use_waiting_time();
    poll(is_done);
  }
  tidy_up();
  deliver_mail();
}

void Device::poll(const std::function<bool()>& is_done) {
  for (interrupts::Pacer pacer; !is_done();) {
    if (pacer.is_due()) check_interrupt();
  }
}

void Device::cancel() {
  if (!expects_mail_) return;
  mailbox().notices->cancelled = 1;
  is_cancelling_ = true;
}

void Device::check_interrupt(void (*check)()) {
  if (*host::interrupt_flag() != 0) cancel();  // first, since its handlers may use the device
  try {
    check();
  } catch (...) {
    cancel();
    throw;
  }
}

void Device::deliver_early_mail() {
  if (!is_gpu() && capture() == nullptr) deliver_mail();
}

void Device::deliver_mail() {
  if (!expects_mail_) return;
  const Mailbox box = mailbox();
  Notices& notices = *box.notices;
  if (notices.has_mail == 0 && !is_cancelling_) return;

  // Kernels on other streams may be writing.
  poll([this] { return is_all_idle(); });
  const auto mail = std::make_unique<Mail>();
  Queue& stream = streams_.queue(streams_.current);
  stream.download(mail.get(), box.mail, sizeof(Mail));
  stream.fill_zero(box.mail, sizeof(Mail));
  stream.synchronize();
  const bool was_cut_short = notices.was_cut_short != 0;
  const bool overflowed = notices.overflowed != 0;
  notices.has_mail = notices.cancelled = notices.was_cut_short = notices.overflowed = 0;
  is_cancelling_ = false;

  host::print(format_log(*mail));
  if (overflowed) host::warn(host::Warning::overflow);
  // A CPU needs no warning, since the call that was interrupted is the launch itself.
  if (was_cut_short && is_gpu()) host::warn(host::Warning::cut_short);

  // Cancelled threads are missing at barriers, and that is not the kernel's fault.
  if (mail->fault.site != 0 && !was_cut_short) throw error_for(mail->fault);
}

namespace {

Signals& signals_of(Device& device) {
  return *reinterpret_cast<Signals*>(static_cast<std::byte*>(device.scratch().mapped) +
                                     free_mapped_bytes(device));
}

}  // namespace

Watch make_watch(Device& device) {
  Signals& signals = signals_of(device);
  const Cancellation own{&signals.cancelled, nullptr};
  return {&signals, device.is_gpu() ? own : device.mailbox().cancellation, 0, false};
}

void run_watched(Device& device, Kernel kernel, const Grid& grid, const void* const* arguments) {
  device.wait();  // so that an interrupt cancels only this kernel
  Signals& signals = *new (&signals_of(device)) Signals{};
  device.launch(kernel, grid, {arguments});
  Queue& stream = device.queue();
  interrupts::supervise([&] {
    while (!stream.is_idle()) signals.cancelled = interrupts::should_stop() ? 1 : 0;
  });
  if (signals.endless_row != 0) throw EndlessRow{signals.endless_row - 1};
}

}  // namespace rcudaenv
