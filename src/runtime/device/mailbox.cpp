#include "runtime/device/mailbox.h"

#include <rcudaenv/core/bits.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>

namespace rcudaenv {
namespace {

std::vector<FaultSite>& all_sites() {
  static auto& sites = *new std::vector<FaultSite>{
      {},
      {"`__syncthreads()`",
       "Only some of the block's threads reached the barrier on line {}. All must, also those that "
       "have no work."},
      {"`assert()`", "The condition on line {} is false."}};
  return sites;
}

template <class T>
std::string printed(const std::string& format, T value) {
  constexpr int widest = 1 << 16;
  const int size = std::clamp(std::snprintf(nullptr, 0, format.c_str(), value), 0, widest);
  std::string text(static_cast<std::size_t>(size), '\0');
  std::snprintf(text.data(), text.size() + 1, format.c_str(), value);
  return text;
}

std::string as_in_r(double x, const char* format) {
  if (is_nan(x)) return is_na(x) ? "NA" : "NaN";
  if (!is_finite(x)) return x < 0 ? "-Inf" : "Inf";
  return printed(x == std::trunc(x) && std::abs(x) < 1e15 ? "%.0f" : format, x + 0.0);
}

// From 1, and along only as many axes as the launch has.
std::string coordinates(Dim3 at, Dim3 size) {
  std::string text = std::to_string(at.x + 1);
  if (size.y == 1 && size.z == 1) return text;
  text += ", " + std::to_string(at.y + 1);
  return "(" + text + (size.z == 1 ? "" : ", " + std::to_string(at.z + 1)) + ")";
}

std::string where(const FaultSite& site, const Fault& fault) {
  using std::to_string;
  const Place& place = fault.place;
  if (site.culprit == Culprit::element)
    return "at element " + to_string(fault.rank.within + 1) + ", in a graph";
  if (site.culprit == Culprit::thread) {
    return "in thread " + coordinates(place.thread, place.threads) + " of block " +
           coordinates(place.block, place.blocks);
  }
  const auto [env, item, time] = place.block;
  const std::string rest = "environment " + to_string(env + 1) + ", at time " + to_string(time);
  if (site.culprit == Culprit::environment) return "in " + rest;
  return (site.culprit == Culprit::agent ? "for agent " : "for cell ") +
         coordinates({item / site.columns, item % site.columns, 0}, {1, site.columns, 1}) + " of " +
         rest;
}

struct LogValue {
  LogTag tag = LogTag::none;
  i64 integer = 0;
  double real = 0;
  std::string text{};
};

using Record = std::deque<LogValue>;

Record read_record(const char*& at) {
  Record record;
  for (auto tag = LogTag{*at++}; tag > LogTag::end; tag = LogTag{*at++}) {
    LogValue& value = record.emplace_back(LogValue{tag});
    if (tag == LogTag::text) {
      value.text = at;
      at += value.text.size() + 1;
      continue;
    }
    std::memcpy(&value.integer, at, sizeof value.integer);
    at += sizeof value.integer;
    value.real =
        tag == LogTag::real ? bit_cast<double>(value.integer) : static_cast<double>(value.integer);
  }
  return record;
}

LogValue take(Record& values) {
  if (values.empty()) return {};
  LogValue first = std::move(values.front());
  values.pop_front();
  return first;
}

// `start` is "%" with any flags, width and precision. Empty if the value doesn't suit.
std::string convert(const std::string& start, const std::string& size, char letter,
                    const LogValue& value) {
  const auto is_among = [&](const char* letters) {
    return std::strchr(letters, letter) != nullptr;
  };
  if (value.tag == LogTag::text)
    return letter == 's' ? printed(start + 's', value.text.c_str()) : "";
  if (value.tag == LogTag::none) return "";
  if (letter == 'R') return as_in_r(value.real, "%.7g");
  if (letter == 'B') return is_nan(value.real) ? "NA" : (value.real != 0 ? "TRUE" : "FALSE");
  if (is_among("aAeEfFgG")) return printed(start + letter, value.real);
  if (value.tag != LogTag::integer) return "";
  if (letter == 'p') return printed("0x%llx", value.integer);
  if (!is_among("cdiouxX")) return "";
  const bool is_long = letter != 'c' && size.find_first_of("ljzt") != std::string::npos;
  return is_long ? printed(start + "ll" + letter, value.integer)
                 : printed(start + (letter == 'c' ? "" : size) + letter,
                           static_cast<int>(value.integer));
}

std::string format_record(Record values) {
  const std::string format = take(values).text;
  std::string text;
  for (std::size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%' || format[i + 1] == '%') {
      text += format[i];
      if (format[i] == '%') ++i;
      continue;
    }
    const std::size_t size_at = format.find_first_not_of("-+ #0123456789.*", i + 1);
    const std::size_t letter_at = format.find_first_not_of("hljzt", size_at);
    if (letter_at == std::string::npos) return text + format.substr(i);
    std::string start;
    for (const char c : format.substr(i, size_at - i)) {
      start += c == '*' ? std::to_string(take(values).integer) : std::string(1, c);
    }
    const LogValue value = take(values);
    const std::string shown =
        convert(start, format.substr(size_at, letter_at - size_at), format[letter_at], value);
    const bool suits = !shown.empty() || (format[letter_at] == 's' && value.tag == LogTag::text);
    text += suits ? shown : format.substr(i, letter_at + 1 - i);
    i = letter_at;
  }
  return text;
}

}  // namespace

int register_sites(const std::vector<FaultSite>& sites) {
  static auto& known = *new std::map<std::vector<FaultSite>, int>;
  const auto [entry, is_new] = known.emplace(sites, all_sites().size());
  if (is_new) all_sites().insert(all_sites().end(), sites.begin(), sites.end());
  return entry->second;
}

Error error_for(const Fault& fault) {
  if (static_cast<std::size_t>(fault.site) >= all_sites().size()) {
    return {ErrorKind::kernel, "A kernel has written outside its arrays.", "Restart R."};
  }
  const FaultSite& site = all_sites()[static_cast<std::size_t>(fault.site)];
  std::string message = site.message;
  for (const double detail : fault.details) {
    const std::size_t at = message.find("{}");
    if (at != std::string::npos) message.replace(at, 2, as_in_r(detail, "%.15g"));
  }
  return {ErrorKind::kernel, site.code + " fails " + where(site, fault) + ".", "", message};
}

std::string format_log(const Mail& mail) {
  const char* const end = mail.log + std::min<u64>(mail.log_bytes, Mail::log_capacity);
  std::string text;
  for (const char* at = mail.log; at < end && LogTag{*at} == LogTag::text;) {
    text += format_record(read_record(at));
  }
  if (mail.log_bytes > Mail::log_capacity) {
    text += "[The rest was dropped: kernels can print about 1 MB between two waits.]\n";
  }
  return text;
}

}  // namespace rcudaenv
