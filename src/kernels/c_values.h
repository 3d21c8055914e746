// R's numbers as the types of CUDA C.
#pragma once

#include <rcudaenv/core/column.h>
#include <rcudaenv/cuda_c/types.h>

#include <cstddef>
#include <optional>
#include <string>

namespace rcudaenv {

// Such as "const float*" or "int[4]". Types of one kind and size have one name.
std::string name_of(CType type);

inline bool is_numeric(CType type) { return type.kind >= CType::boolean; }

// The type of array that has the elements of `type`, if any has.
std::optional<ElementType> element_type_of(CType type);

// Writes one element. False if it can't hold x, though a float may round it.
bool put_c_value(CType type, double x, std::byte* to);
double get_c_value(CType type, const std::byte* from);

}  // namespace rcudaenv
