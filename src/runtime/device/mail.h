// The host's side of a device's mailbox (mailbox.h in inst/include).
#pragma once

#include <rcudaenv/kernel/mailbox.h>

#include <string>
#include <tuple>
#include <vector>

#include "support/error.h"

namespace rcudaenv {

// What a fault names. An element is its `rank`. The rest are in its block's x, y and z: the
// environment, the agent or cell, and the time.
enum class Culprit { thread, element, environment, agent, cell };

// A place where a kernel can fail. In `message`, each "{}" stands for the next detail.
struct FaultSite {
  std::string code;  // the user's, quoted
  std::string message;
  Culprit culprit = Culprit::thread;
  unsigned columns = 1;  // of cells

  bool operator<(const FaultSite& other) const {
    return std::tie(code, message, culprit, columns) <
           std::tie(other.code, other.message, other.culprit, other.columns);
  }
};

// The number of the first. They are kept for good, since a fault may outlive its kernel.
int register_sites(const std::vector<FaultSite>& sites);

Error error_for(const Fault& fault);

// What was printed. Beside those of printf(), `%R` shows a number and `%B` a logical as R does.
std::string format_log(const Mail& mail);

}  // namespace rcudaenv
