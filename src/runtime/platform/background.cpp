#include "runtime/platform/background.h"

#include <chrono>
#include <cstdlib>
#include <future>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "runtime/platform/system.h"
#include "support/error.h"
#include "support/host.h"

namespace rcudaenv {
namespace {

struct AbandonedJob {
  long process;  // a forked child lacks the thread
  std::future<void> done;
};

std::vector<AbandonedJob>& abandoned_jobs() {
  static auto& jobs = *new std::vector<AbandonedJob>;
  return jobs;
}

// exit() would destroy the library's statics under a running job. It goes in reverse order, so a
// handler that is registered this late runs before that.
void abandon(std::future<void> done) {
  abandoned_jobs().push_back({platform::process_id(), std::move(done)});
  std::atexit([] {
    for (const AbandonedJob& job : abandoned_jobs()) {
      if (job.process == platform::process_id()) job.done.wait();
    }
  });
}

}  // namespace

void run_in_background(std::function<void(std::atomic<bool>&)> job) {
  const auto cancelled = std::make_shared<std::atomic<bool>>(false);
  std::packaged_task<void()> task([job = std::move(job), cancelled] {
    platform::block_signals();
    platform::use_c_locale();  // a compiler must read 0.5 as a half
    job(*cancelled);
  });
  std::future<void> done = task.get_future();
  try {
    std::thread(std::move(task)).detach();
  } catch (const std::system_error& error) {
    throw Error(ErrorKind::device, std::string("Can't start a thread: ") + error.what() + ".",
                "The system may be short of memory or processes.");
  }

  try {
    while (done.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      host::check_interrupt();
    }
  } catch (...) {
    *cancelled = true;
    abandon(std::move(done));
    throw;
  }
  done.get();
}

}  // namespace rcudaenv
