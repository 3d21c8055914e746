#include "inference/product.h"

#include "runtime/cpu/device.h"
#include "runtime/device/built_in.h"
#include "support/host.h"

namespace rcudaenv::inference {

void add_product(const AddProduct& product) {
  const i64 blocks = divide_up(product.rows, AddProduct::block_rows) *
                     divide_up(product.columns, AddProduct::block_columns);
  if (blocks == 0 || product.depth == 0) return;
  host::check_interrupt();
  launch(cpu_device(), product, {blocks, 1},
         static_cast<double>(product.depth) * AddProduct::block_rows * AddProduct::block_columns);
}

}  // namespace rcudaenv::inference
