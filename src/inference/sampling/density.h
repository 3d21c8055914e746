// All that a sampler sees of a model: the gradient of a log-density, at many points at once.
#pragma once

#include "inference/sampling/evaluations.h"
#include "inference/vector.h"
#include "runtime/device/device.h"

namespace rcudaenv::inference {

// The model's code is wrong at these parameters, so sampling must stop.
struct Mistake {
  Vector parameters;
};

class Density : NonCopyable {
 public:
  virtual ~Density() = default;

  virtual Device& device() const = 0;
  virtual int size() const = 0;

  // Compiles what so many chains need, and says whether queue() can serve them. Unless that
  // `is_exact`, it may give NaN where evaluate() gives a number.
  virtual bool prepare(int count, bool is_exact) = 0;

  // Of one evaluation, in multiply-adds.
  virtual double cost() const = 0;

  // Records the work in the active capture.
  virtual void queue(const Evaluations& sets) = 0;

  // For sets on the host. A value is NaN where the density is undefined. It may throw Mistake.
  virtual void evaluate(const std::vector<const double*>& sets, double* values,
                        double* gradients) = 0;
};

}  // namespace rcudaenv::inference
