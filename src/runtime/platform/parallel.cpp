#include "runtime/platform/parallel.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>

#include "runtime/platform/interrupts.h"
#include "runtime/platform/system.h"

namespace rcudaenv {
namespace {

// Waking a thread takes as long as a small kernel, and a sampler launches one after another. So a
// thread looks for what it awaits for a moment, before it sleeps.
template <class Test>
void linger(std::unique_lock<std::mutex>& lock, const Test& has_come) {
  if (has_come()) return;
  lock.unlock();
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  while (std::chrono::steady_clock::now() < end) {
    if (has_come() && lock.try_lock()) return;
  }
  lock.lock();
}

// Its threads sleep between jobs and last as long as the process, so it is never destroyed.
class ThreadPool {
 public:
  // Runs `job` on this thread, and on up to `helpers` others if they wake before it returns here.
  void run(int helpers, const std::function<void()>& job) {
    std::unique_lock lock(mutex_);
    grow(helpers);
    job_ = &job;
    openings_ = helpers;
    lock.unlock();
    job_offered_.notify_all();

    job();

    lock.lock();
    openings_ = 0;
    linger(lock, [this] { return working_ == 0; });
    const std::chrono::duration<double> period(interrupts::Pacer::period);
    while (!all_done_.wait_for(lock, period, [this] { return working_ == 0; })) {
      lock.unlock();
      interrupts::attend();
      lock.lock();
    }
  }

 private:
  void grow(int threads) {
    try {
      for (; threads_ < threads; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that exist give the same result.
    }
  }

  [[noreturn]] void serve() {
    platform::block_signals();
    std::unique_lock lock(mutex_);
    while (true) {
      linger(lock, [this] { return openings_ > 0; });
      job_offered_.wait(lock, [this] { return openings_ > 0; });
      --openings_;
      ++working_;
      lock.unlock();
      (*job_)();
      lock.lock();
      if (--working_ == 0) all_done_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable job_offered_;
  std::condition_variable all_done_;
  const std::function<void()>* job_ = nullptr;
  int threads_ = 0;

  // These change only under the mutex.
  std::atomic<int> openings_{0};  // how many more threads may join the job
  std::atomic<int> working_{0};
};

// A forked child inherits the pool without its threads, and perhaps locked. It starts its own.
ThreadPool& this_process_pool() {
  static ThreadPool* pool = nullptr;
  static long owner = 0;
  if (const long process = platform::process_id(); pool == nullptr || process != owner) {
    pool = new ThreadPool;
    owner = process;
  }
  return *pool;
}

}  // namespace

int thread_count() {
  const host::Settings settings = host::settings();
  return std::min(settings.threads > 0 ? settings.threads : platform::usable_cores(),
                  settings.most_threads);
}

void parallel_for(i64 n, i64 grain, const std::function<void(i64, i64)>& body) {
  const i64 threads = n / grain > 1 ? std::min<i64>(thread_count(), n / grain) : 1;
  if (threads <= 1) return body(0, n);

  // Many ranges for each thread, so that one that starts late or runs slowly holds nobody up.
  const i64 step = std::max(grain, n / (32 * threads));
  std::atomic<i64> next{0};
  std::atomic<bool> has_failed{false};
  std::exception_ptr failure;
  this_process_pool().run(static_cast<int>(threads - 1), [&] {
    try {
      for (i64 begin = next.fetch_add(step); begin < n; begin = next.fetch_add(step)) {
        body(begin, std::min(begin + step, n));
      }
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

void parallel_copy(void* to, const void* from, std::size_t bytes) {
  constexpr i64 grain = i64{1} << 20;
  parallel_for(static_cast<i64>(bytes), grain, [=](i64 begin, i64 end) {
    std::copy(static_cast<const std::byte*>(from) + begin,
              static_cast<const std::byte*>(from) + end, static_cast<std::byte*>(to) + begin);
  });
}

void parallel_fault_in(void* data, std::size_t bytes) {
  constexpr i64 page = 4096;
  constexpr i64 huge_page = platform::huge_page_bytes;

  // Whole huge pages for each thread, or two would clear the same one.
  const auto skew = static_cast<i64>(reinterpret_cast<std::uintptr_t>(data) % huge_page);
  const auto size = static_cast<i64>(bytes);
  parallel_for((skew + size) / huge_page + 1, 2, [=](i64 begin, i64 end) {
    const i64 stop = std::min(end * huge_page - skew, size);
    for (i64 at = std::max<i64>(begin * huge_page - skew, 0); at < stop; at += page) {
      static_cast<volatile char*>(data)[at] = 0;
    }
  });
}

}  // namespace rcudaenv
