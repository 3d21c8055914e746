// The kernels of kernels.R, as one would write them in CUDA C.

extern "C" __global__ void bump(float* x, int n) {
  x[blockIdx.x * n + threadIdx.x] += blockIdx.x + threadIdx.x;
}

__global__ void add(const double* x, const double* y, double* out, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    out[i] = x[i] + y[i];
  }
}

__global__ void total(const double* x, double* out, int n) {
  __shared__ double part[256];
  const int t = threadIdx.x;
  double own = 0;
  for (int i = blockIdx.x * blockDim.x + t; i < n; i += gridDim.x * blockDim.x) own += x[i];
  part[t] = own;
  for (int half = blockDim.x / 2; half >= 1; half /= 2) {
    __syncthreads();
    if (t < half) part[t] += part[t + half];
  }
  if (t == 0) atomicAdd(out, part[0]);
}

// Matrices are stored column by column.
__global__ void tiled(const float* a, const float* b, float* out, int rows, int depth,
                      int columns) {
  __shared__ float left[SIDE][SIDE];
  __shared__ float right[SIDE][SIDE];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int row = blockIdx.x * SIDE + x;
  const int column = blockIdx.y * SIDE + y;
  float sum = 0;
  for (int k = 0; k < depth; k += SIDE) {
    left[y][x] = row < rows && k + y < depth ? a[(k + y) * rows + row] : 0;
    right[y][x] = k + x < depth && column < columns ? b[column * depth + k + x] : 0;
    __syncthreads();
    for (int j = 0; j < SIDE; ++j) sum += left[j][x] * right[y][j];
    __syncthreads();
  }
  if (row < rows && column < columns) out[column * rows + row] = sum;
}
