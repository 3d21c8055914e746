// The host's side of a device's mailbox (rcudaenv/kernel/mailbox.h): faults become errors, and
// records become text.
#pragma once

#include <rcudaenv/kernel/mailbox.h>

#include <string>
#include <tuple>
#include <vector>

#include "support/error.h"

namespace rcudaenv {

// What an error says has failed. An element's number is in the fault's `rank`. For the last three,
// the x, y and z of the fault's block are the environment, the agent or cell, and the time.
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

// Returns the number of the first site. Sites are never dropped, as a fault may outlive its kernel.
int register_sites(const std::vector<FaultSite>& sites);

Error error_for(const Fault& fault);

// The text that kernels printed. Formats are printf()'s, plus `%R` for a number and `%B` for a
// logical as R would show them.
std::string format_log(const Mail& mail);

}  // namespace rcudaenv
