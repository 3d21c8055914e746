// The row-major position of `n` indices. A cuda_data puts this before the code of its modules.
__device__ inline int get_flattened_array_index(const int* index, const int* dim, int n) {
  int place = 0;
  for (int k = 0; k < n; ++k) place = place * dim[k] + index[k];
  return place;
}
