// The host's side of a device's mailbox (mailbox.h in inst/include).
#pragma once

#include <rcudaenv/mailbox.h>

#include <string>
#include <tuple>
#include <vector>

#include "runtime/error.h"

namespace rcudaenv {

// A place where a kernel can fail. In `message`, each "{}" stands for the next detail.
struct FaultSite {
  std::string code;  // the user's, quoted
  std::string message;
  bool is_of_elements = false;  // it names the element `rank`, from 0, instead of a thread

  bool operator<(const FaultSite& other) const {
    return std::tie(code, message, is_of_elements) <
           std::tie(other.code, other.message, other.is_of_elements);
  }
};

// The number of the first. They are kept for good, since a fault may outlive its kernel.
int register_sites(const std::vector<FaultSite>& sites);

Error error_for(const Fault& fault);

// What was printed. Beside those of printf(), `%R` shows a number and `%B` a logical as R does.
std::string format_log(const Mail& mail);

}  // namespace rcudaenv
