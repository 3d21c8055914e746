// The object behind a compiled prior's pointer.
#pragma once

#include "likelihood/prior.h"
#include "likelihood/term_sum.h"

namespace rcudaenv::bindings {

struct PriorHandle {
  static constexpr const char* r_class = "cuda_loglik";

  PriorHandle(const compiler::Signature& signature, const Data& data)
      : prior(signature, *data.device, data.working_bytes),
        sum(prior.terms(), compiler::Role::whole, signature.parameters) {}

  Prior prior;
  TermSum sum;
};

}  // namespace rcudaenv::bindings
