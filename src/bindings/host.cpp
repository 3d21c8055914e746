// R as the runtime's host: its interrupts, collector, options and conditions.

#include <array>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>

#include "bindings/bindings.h"
#include "runtime/memory/dlpack.h"
#include "support/restore.h"

// Rcpp brings in R's graphics headers, which declare the flag for other systems.
#ifdef _WIN32
extern "C" __declspec(dllimport) int UserBreak;
#endif

namespace rcudaenv {
namespace {

std::optional<host::Settings> current_settings;
host::Call call{};
bool is_paused = false;  // a call is paused while the user's handlers may run
bool is_in_flight = false;

// An option that is one number from `least` to `most`, or unset.
std::optional<double> number_option(const char* name, double least, double most,
                                    const char* expected) {
  SEXP value = Rf_GetOption1(Rf_install(name));
  if (value == R_NilValue) return std::nullopt;
  if ((Rf_isReal(value) || Rf_isInteger(value)) && Rf_xlength(value) == 1) {
    const double number = Rf_asReal(value);
    if (number >= least && number <= most && number == std::floor(number)) return number;
  }
  throw Error(ErrorKind::argument,
              std::string("The option `") + name + "` must be " + expected + ", or `NULL`.");
}

int read_threads() {
  const auto option = number_option("rcudaenv.threads", 1, 1024, "a whole number from 1 to 1024");
  return static_cast<int>(option.value_or(0));
}

// CRAN's policy. R CMD check sets the second variable, and `--as-cran` the first too.
int read_most_threads() {
  const char* limit = std::getenv("_R_CHECK_LIMIT_CORES_");
  const char* package = std::getenv("_R_CHECK_PACKAGE_NAME_");
  const bool checking = (package != nullptr && *package != '\0') ||
                        (limit != nullptr && *limit != '\0' && *limit != 'f' && *limit != 'F');
  return checking ? 2 : std::numeric_limits<int>::max();
}

std::size_t bytes_option(const char* name, double least, double fallback) {
  const double bytes =
      number_option(name, least, HUGE_VAL, "a whole number of bytes").value_or(fallback);
  return bytes < 0x1p63 ? static_cast<std::size_t>(bytes) : std::numeric_limits<std::size_t>::max();
}

const char* kind_name(ErrorKind kind) {
  constexpr std::array names = {"argument", "array",  "capture", "compile",
                                "device",   "kernel", "memory"};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace

void host::check_interrupt() {
  // R looks at its time limits only in every sixth check, and ours can be far apart.
  constexpr int checks = 6;
  const Restore paused(is_paused, true);
  bindings::unwinding([] {
    for (int i = 0; i < checks; ++i) R_CheckUserInterrupt();
  });
}

void host::check_interrupt_in_flight() {
  const Restore in_flight(is_in_flight, true);
  check_interrupt();
}

bool host::is_nested() { return is_paused; }

const volatile int* host::interrupt_flag() {
#ifdef _WIN32
  return &UserBreak;
#else
  return &R_interrupts_pending;
#endif
}

void host::collect_garbage(Garbage which) {
  // gc() runs the finalisers too.
  const Rcpp::Function gc("gc", R_BaseNamespace);
  gc(Rcpp::Named("verbose") = false, Rcpp::Named("full") = which == Garbage::all);
}

const host::Call& host::current_call() { return call; }

void host::print(const std::string& text) {
  const Restore paused(is_paused, true);
  if (!text.empty()) bindings::unwinding([&] { Rprintf("%s", text.c_str()); });
}

void host::warn(Warning which) {
  const Restore paused(is_paused, true);
  bindings::call_package(which == Warning::overflow ? "warn_overflow" : "warn_cut_short");
}

host::Settings host::settings() {
  if (!current_settings) {
    current_settings = {read_threads(), read_most_threads(),
                        bytes_option("rcudaenv.memory_limit", 1, HUGE_VAL),
                        bytes_option("rcudaenv.cache_size", 0, 256e6)};
  }
  return *current_settings;
}

host::Folders host::folders() {
  const Rcpp::RObject answer = bindings::call_package("toolchain_folders");
  const auto text = [&](const char* name) { return bindings::field_as<std::string>(answer, name); };
  return {text("include"), text("cache"), text("temporary"), text("r_program"),
          bindings::field_as<std::vector<std::string>>(answer, "makefiles")};
}

void bindings::label_call(const char* label) {
  if (Capture::active() != nullptr) call.label = label;
}

void bindings::begin_call(Options options) {
  if (is_in_flight) {
    throw Error(ErrorKind::device,
                "rcudaenv can't be called from a handler that runs in the middle of its own work.",
                "Call it once that work has returned, as from a handler of `tryCatch()`.");
  }
  ++call.number;
  call.label.clear();
  current_settings.reset();
  dlpack::release_returned();
  if (options == Options::checked_first) host::settings();
}

void bindings::signal_in_r(const Error& error) {
  const auto utf8 = [](const std::string& text) { return Rcpp::String(text, CE_UTF8); };
  call_package("abort_native", kind_name(error.kind), utf8(error.what()), utf8(error.cure),
               utf8(error.cause));
  throw error;  // not reached: R's jump passes through as an exception
}

}  // namespace rcudaenv
